"""Makes every Python process on the stand-in keep the source of each cubin, without importing NVRTC early."""

import importlib.machinery
import sys


class NvrtcWatcher:
    @staticmethod
    def find_spec(name, path, target=None):
        if name != "cuda.bindings.nvrtc":
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_watch(module):
            from standin.sources import watch

            load(module)
            watch(module)

        spec.loader.exec_module = load_and_watch
        return spec


sys.meta_path.insert(0, NvrtcWatcher)
