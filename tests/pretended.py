"""A device that is not there. Tensors stay on the processor with a mark, and what a GPU would refuse is refused."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

CPU = torch.device("cpu")
_INDEXING = {"__getitem__", "__setitem__", "index_put", "index_put_"}
_MIXING = {"copy_", "_has_compatible_shallow_copy_type", "__set__", "expand_as", "view_as"}
_MAKING = {"to", "cpu", "tensor", "as_tensor"}


def is_marked(tensor):
    """The mark is on the storage, so that views and a parameter's data have it too."""
    with torch._C.DisableTorchFunction():
        return getattr(tensor.untyped_storage(), "is_pretended", False)


class PretendedDevice(TorchFunctionMode):
    def __init__(self, kind):
        super().__init__()
        self.device = torch.device(kind)
        self.operations = 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(func, "__name__", "")
        leaves = tree_leaves([args, kwargs])
        tensors = [each for each in leaves if isinstance(each, torch.Tensor)]
        if name in ("device", "_parse_to") or any(
            x.is_meta or torch._C._functorch.is_gradtrackingtensor(x) for x in tensors
        ):
            return func(*args, **kwargs)
        marked = [each for each in tensors if is_marked(each)]
        if name == "__get__":
            value = func(*args)
            if not marked:
                return value
            self._mark(name, value)  # such as a gradient, which autograd made out of sight
            shown = {"device": self.device, "is_cpu": False, f"is_{self.device.type}": True}
            return shown.get(func.__self__.__name__, value)

        named = [each for each in leaves if isinstance(each, torch.device)]
        named += [
            torch.device(x) for x in (kwargs.get("device"), name == "to" and args[1:] and args[1]) if isinstance(x, str)
        ]
        if name in ("to", "type_as") and len(tensors) > 1:
            named.append(self.device if is_marked(tensors[1]) else CPU)
        elif name == "cpu":
            named.append(CPU)
        elif marked and name not in _MAKING:
            self._check(name, args, tensors)
        on_device = named[0].type == self.device.type if named else bool(marked)

        def here(value):
            return CPU if isinstance(value, torch.device | str) and str(value) == self.device.type else value

        result = func(*tree_map(here, args), **tree_map(here, kwargs)) if named else func(*args, **kwargs)
        if name in _MAKING and tensors and on_device != is_marked(tensors[0]):
            result = result.clone()
        if on_device and name not in _MIXING:
            self._mark(name, result)
        return result

    def _check(self, name, args, tensors):
        if name in ("numpy", "__array__"):
            raise TypeError(f"can't convert a {self.device} tensor to numpy")
        if name in _MIXING or name.startswith("new_"):
            return
        if name in _INDEXING:  # the indices may be on the processor, but the indexed tensor may not
            tensors = [
                args[0],
                *(each for each in args[2:] if isinstance(each, torch.Tensor) and name != "__setitem__"),
            ]
            if not is_marked(args[0]) and any(
                isinstance(x, torch.Tensor) and is_marked(x) for x in tree_leaves(args[1])
            ):
                raise RuntimeError(f"{name}: indices on {self.device} for a tensor on cpu")
            if name == "__setitem__":
                return
        if not all(is_marked(each) or each.dim() == 0 for each in tensors):
            raise RuntimeError(f"{name}: expected all tensors to be on one device, but found {self.device} and cpu")

    def _mark(self, name, result):
        self.operations += 1
        for each in tree_leaves(result):
            if isinstance(each, torch.Tensor):
                if self.device.type == "mps" and each.dtype == torch.float64:
                    raise TypeError(f"{name}: MPS has no float64")
                each.untyped_storage().is_pretended = True
