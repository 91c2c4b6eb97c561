"""The source that each cubin came from, noted as NVRTC compiles it. The driver sees only cubins."""

from standin.store import digest, home, published


def path_of(cubin):
    return home() / "sources" / f"{digest(cubin)}.cu"


def watch(nvrtc):
    create, get_cubin = nvrtc.nvrtcCreateProgram, nvrtc.nvrtcGetCUBIN
    sources = {}

    def create_and_note(source, *rest):
        status, program = create(source, *rest)
        sources[int(program)] = source
        return status, program

    def get_cubin_and_keep(program, cubin):
        outcome = get_cubin(program, cubin)
        with published(path_of(cubin)) as draft:
            draft.write_bytes(sources[int(program)])
        return outcome

    nvrtc.nvrtcCreateProgram, nvrtc.nvrtcGetCUBIN = create_and_note, get_cubin_and_keep


def source_of(cubin):
    if not path_of(cubin).exists():
        raise LookupError("this cubin was not compiled on the stand-in, so its source is unknown")
    return path_of(cubin).read_text()
