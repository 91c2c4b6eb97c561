"""Recognises the files that people most often have in place of a model."""

import codecs

# All signatures are in lower case.
_ARCHIVES = {
    **{b"pk\x03\x04": "a zip", b"\x1f\x8b": "a gzip", b"bzh": "a bzip2", b"\xfd7zxz": "an xz"},
    **{b"(\xb5/\xfd": "a Zstandard", b"7z\xbc\xaf": "a 7-Zip", b"rar!": "a RAR"},
}
_PAGE_STARTS = b"<!doctype", b"<!--", b"<html", b"<head", b"<meta", b"<title", b"<script", b"<body", b"<h1", b"<a href"
_REFUSALS = b'{"error"', b'{"message"', b"404", b"not found", b"entry not found"
_IMPOSTORS = {
    b"version https://git-lfs": "a Git LFS pointer; run `git lfs pull` to get the real file",
    **dict.fromkeys(_PAGE_STARTS, "a web page; download the raw file instead"),
    b"<?xml": "XML, such as a server's error message; download the file again",
    **dict.fromkeys(_REFUSALS, "a server's error message; download the file again"),
    **{signature: f"{kind} archive; unpack it first" for signature, kind in _ARCHIVES.items()},
    **{bytes([0x80, protocol]): "a pickle, such as a .pdparams checkpoint" for protocol in (2, 3, 4, 5)},
}


def explain_bad_file(head: bytes, otherwise: str) -> str:
    """What a file that could not be read is, given its first bytes."""
    if not head:
        return "it is empty"
    if head[257:262] == b"ustar":
        return "it is a tar archive; unpack it first"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as Windows PowerShell redirects text
        head = head[:512].decode("utf-16", "ignore").encode()
    start = head[:512].removeprefix(codecs.BOM_UTF8).lstrip().lower()
    return next((f"it is {what}" for signature, what in _IMPOSTORS.items() if start.startswith(signature)), otherwise)
