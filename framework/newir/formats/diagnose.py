"""Recognises the files that people most often have in place of a model."""

_IMPOSTORS = {
    b"version https://git-lfs": "a Git LFS pointer; run `git lfs pull` to get the real file",
    b"<!doctype": "a web page; download the raw file instead",
    b"<html": "a web page; download the raw file instead",
    b"pk\x03\x04": "a zip archive; unpack it first",
    b"\x1f\x8b": "a gzip archive; unpack it first",
    **{bytes([0x80, protocol]): "a pickle, such as a .pdparams checkpoint" for protocol in (2, 3, 4, 5)},
}


def explain_bad_file(head: bytes, otherwise: str) -> str:
    """What a file that could not be read is, given its first bytes."""
    if not head:
        return "it is empty"
    if head[257:262] == b"ustar":
        return "it is a tar archive; unpack it first"
    start = head[:512].lstrip().lower()
    return next((f"it is {what}" for signature, what in _IMPOSTORS.items() if start.startswith(signature)), otherwise)
