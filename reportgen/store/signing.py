"""Ed25519 keys in the PEM format that openssl writes."""

from pathlib import Path

lazy from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
lazy from cryptography.hazmat.primitives import serialization
lazy from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from reportgen.exceptions import InputError
from reportgen.store.layout import compute_sha256

MAX_KEY_FILE_BYTES = 2**16


def load_private_key(path: Path, option: str = "signing.key") -> Ed25519PrivateKey:
    """Load the key at `path`. `option` is the job key or command option that names it, for errors."""
    try:
        key = serialization.load_pem_private_key(_read_key_file(path, option), password=None)
    except ValueError, TypeError, UnsupportedAlgorithm:
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(
            f"{path}: {option} must be an Ed25519 private key in PEM format, without a passphrase. "
            "Generate one with: openssl genpkey -algorithm ed25519 -out private.pem"
        )
    return key


def load_public_key(path: Path) -> Ed25519PublicKey:
    try:
        key = serialization.load_pem_public_key(_read_key_file(path, "--key"))
    except ValueError, UnsupportedAlgorithm:
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InputError(
            f"{path}: --key must be an Ed25519 public key in PEM format. "
            "Derive it from the private key with: openssl pkey -in private.pem -pubout -out public.pem"
        )
    return key


def compute_key_fingerprint(key: Ed25519PublicKey) -> str:
    """Return the digest that `openssl pkey -pubin -in public.pem -outform DER | sha256sum` prints."""
    public_format = serialization.PublicFormat.SubjectPublicKeyInfo
    return compute_sha256(key.public_bytes(serialization.Encoding.DER, public_format))


def is_valid_signature(key: Ed25519PublicKey, content: bytes, signature: bytes) -> bool:
    try:
        key.verify(signature, content)
    except InvalidSignature:
        return False
    return True


def _read_key_file(path: Path, setting_name: str) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_KEY_FILE_BYTES)
    except OSError as error:
        raise InputError(f"{path}: cannot read {setting_name}: {error.strerror}. Check the path.") from None
