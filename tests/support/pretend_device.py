"""A device for a CPU build of torch, which keeps a GPU's rules and notes each wait for it.

The arithmetic is the CPU's. It has no kernels, streams or reduced precision, so it says nothing of
speed. torch cannot forget a backend, so `pretending` belongs in a process of its own.
"""

import traceback
from contextlib import contextmanager
from pathlib import Path

import torch
from torch._decomp import decomposition_table
from torch.overrides import TorchFunctionMode
from torch.utils import backend_registration
from torch.utils._python_dispatch import TorchDispatchMode

from selfplay_league.core.device import Device

aten = torch.ops.aten
PRETEND = Device("pretend:0")

_COPIES = (aten._to_copy, aten.copy_)
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
# torch tags the operations whose result, or its shape, cannot be known without the values.
_NEEDS_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_RECURRENT = {torch.lstm: aten.lstm.input, torch.gru: aten.gru.input}

_waits = []


def waits_in(work):
    """Where `work()` waited for the device, as lines like `nonzero at rows.py:22`."""
    _waits.clear()
    work()
    return list(_waits)


@contextmanager
def pretending():
    backend_registration._setup_privateuseone_for_python_backend("pretend", _Backend())
    with torch.autograd.set_multithreading_enabled(False), _Functions(), _Operations():
        yield


class _Backend(backend_registration._DummyBackendModule):
    def get_amp_supported_dtype(self):
        return [torch.bfloat16]


class _Remote(torch.Tensor):
    """A tensor on the device. Its values are in `local`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, local):
        with torch.inference_mode(local.is_inference()):
            remote = cls._make_wrapper_subclass(
                cls,
                local.shape,
                strides=local.stride(),
                storage_offset=local.storage_offset(),
                dtype=local.dtype,
                device=PRETEND.name,
            )
        remote.local = local
        return remote

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _compute(operation, args, kwargs or {})

    def tolist(self):
        return self.cpu().tolist()


class _Functions(TorchFunctionMode):
    """What torch does for CUDA in native code, out of sight of `_Operations`."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.Tensor.pin_memory:
            pinned = args[0].clone()
            pinned.pretends_to_be_pinned = True
            return pinned
        if function in _RECURRENT and isinstance(args[0], _Remote):
            return decomposition_table[_RECURRENT[function]](*args)
        if function is torch.Tensor.new_tensor and isinstance(args[0], _Remote):
            return torch.tensor(args[1], dtype=args[0].dtype).to(PRETEND.name)
        return function(*args, **kwargs)


class _Operations(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls):
        """Nothing is compiled here, and to keep the compiler out torch would import it."""
        return False

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return _compute(operation, args, kwargs or {})


def _compute(operation, args, kwargs):
    given = _flattened([*args, *kwargs.values()])
    if not any(map(_is_remote, given)):
        return operation(*args, **kwargs)
    if operation.has_kernel_for_dispatch_key(torch.DispatchKey.CompositeImplicitAutograd):
        with _Operations():  # a wait may hide among its parts
            return operation.decompose(*args, **kwargs)

    family = operation.overloadpacket
    local_arrays = [each for each in given if torch.is_tensor(each) and each.is_cpu and each.dim()]
    if local_arrays and family not in (*_COPIES, *_INDEXING):
        raise RuntimeError(f"{operation} was given tensors on two devices")
    if kwargs.get("generator"):
        raise RuntimeError(f"{operation} was given the CPU's generator")
    destination = args[0] if family is aten.copy_ else kwargs.get("device")
    stays_remote = destination is None or _is_remote(destination)
    if family in _COPIES:
        waits = not stays_remote or _is_blocking_upload(family, args, kwargs)
    elif family in _INDEXING:
        masks = [index for index in args[1] if index is not None and index.dtype == torch.bool]
        waits = masks or local_arrays
    else:
        waits = _NEEDS_VALUES & set(operation.tags)
    if waits:
        _note_wait(family)

    local_kwargs = {name: _mapped(_local, value) for name, value in kwargs.items()}
    result = operation(*_mapped(_local, args), **local_kwargs)
    if not stays_remote:
        return result
    changed = {id(each.local): each for each in given if isinstance(each, _Remote)}

    def remote(tensor):
        if not torch.is_tensor(tensor):
            return tensor
        same = changed.get(id(tensor))
        return same if same is not None and same.shape == tensor.shape else _Remote(tensor)

    return _mapped(remote, result)


def _flattened(values):
    """torch's `_pytree` does this and `_mapped`, and takes longer than the operations."""
    lists = (each if isinstance(each, list | tuple) else [each] for each in values)
    return [value for each in lists for value in each]


def _mapped(function, value):
    if isinstance(value, list | tuple):
        return type(value)([_mapped(function, each) for each in value])
    return function(value)


def _is_blocking_upload(family, args, kwargs):
    if family is aten.copy_:
        source = args[1]
        queued = args[2:] == (True,)
    else:
        source = args[0]
        queued = kwargs.get("non_blocking")
    return source.is_cpu and not (queued and hasattr(source, "pretends_to_be_pinned"))


def _is_remote(value):
    if isinstance(value, torch.device):
        return value.type == "pretend"
    return isinstance(value, _Remote)


def _local(value):
    if isinstance(value, _Remote):
        return value.local
    return torch.device("cpu") if isinstance(value, torch.device) else value


def _note_wait(family):
    ours = [frame for frame in traceback.extract_stack() if "selfplay_" in frame.filename]
    place = f" at {Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else ""
    _waits.append(family.__name__ + place)
