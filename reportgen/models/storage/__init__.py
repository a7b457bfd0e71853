"""The file formats behind `reportgen.models.persistence`: ZIP members, probe rows, skops and UBJSON."""
