"""A tensor whose values live in packed weights.

Products and embeddings use the packed form. Any other operator gets a plain copy, which is packed again if the
operator wrote to it. A view shares its base's key, so that a write through any view reaches them all.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from .._native import Weights
from ._ops import make_key

aten = torch.ops.aten
TYPES = (torch.bfloat16, torch.float32)


class Packing(NamedTuple):
    """The dense matrix that views are taken of."""

    outputs: int
    inputs: int
    dtype: torch.dtype
    # Conv1D keeps a row for each input, and the other layers keep a row for each output.
    by_input: bool


class PackedWeight(Tensor):
    key: Any
    packing: Packing
    # True if this is the whole matrix with a row for each input, False if with a row for each output, else None.
    by_input: bool | None

    @staticmethod
    def __new__(
        cls: type["PackedWeight"],
        key: Tensor,
        packing: Packing,
        size: Any,
        stride: Any,
        offset: int,
        dtype: torch.dtype,
    ) -> "PackedWeight":
        self: PackedWeight = Tensor._make_wrapper_subclass(cls, size, stride, offset, dtype=dtype, device=key.device)
        self.key, self.packing, self.by_input = key, packing, None
        # Compiled code that goes round the dispatcher would otherwise be given a null pointer.
        torch._C._set_throw_on_mutable_data_ptr(self)
        if offset == 0 and dtype == packing.dtype:
            shape = (packing.outputs, packing.inputs)
            steps = (1, packing.outputs) if packing.by_input else (packing.inputs, 1)
            if (tuple(size), tuple(stride)) == (shape, steps):
                self.by_input = False
            elif (tuple(size), tuple(stride)) == (shape[::-1], steps[::-1]):
                self.by_input = True
        return self

    def __tensor_flatten__(self) -> tuple[list[str], Any]:
        return ["key"], (self.packing, self.storage_offset(), self.dtype)

    @staticmethod
    def __tensor_unflatten__(inner: dict[str, Tensor], context: Any, size: Any, stride: Any) -> "PackedWeight":
        packing, offset, dtype = context
        return PackedWeight(inner["key"], packing, size, stride, offset, dtype)

    def _stable_hash_for_caching(self) -> str:
        # The key is an input of a compiled graph, so the graph suits any weights of this form.
        return repr((self.__tensor_flatten__(), self.shape, self.stride(), self.requires_grad))

    # Having this method turns PyTorch's fused transformer layers off, which would unpack at every call.
    @classmethod
    def __torch_function__(cls, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunctionSubclass():
            return func(*args, **(kwargs or {}))

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        # In inference mode, operators such as linear arrive whole.
        if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
            return result
        if func.is_view:
            return _view(func, args, kwargs)
        if not kwargs and (result := _on_packed(func, args)) is not None:
            return result
        return _on_plain(func, args, kwargs)

    def plain(self) -> Tensor:
        """A dense copy of the values."""
        return self._select(self._unpack()).contiguous()

    def _unpack(self) -> Tensor:
        outputs, inputs, dtype, by_input = self.packing
        matrix: Tensor = torch.ops.bfblas.rows(self.key, torch.arange(outputs, device="cpu"), inputs, dtype)
        return matrix.t().contiguous() if by_input else matrix

    def _select(self, matrix: Tensor) -> Tensor:
        return matrix.view(-1).view(self.dtype).as_strided(self.shape, self.stride(), self.storage_offset())

    @property
    def data(self) -> Tensor:
        return self.detach()

    @data.setter
    def data(self, value: Tensor) -> None:
        # Tensor's own setter would exchange a storage that nothing reads, and leave the old values in use.
        if isinstance(value, PackedWeight) or can_pack(value := value.detach()):
            packed = value if isinstance(value, PackedWeight) else pack(value, self.packing.by_input)
            Tensor.data.__set__(self, packed)
            self.key, self.packing, self.by_input = packed.key, packed.packing, packed.by_input
        else:
            torch.utils.swap_tensors(self, nn.Parameter(value, self.requires_grad))

    def data_ptr(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError("weights packed by bfblas have no plain memory to point to; use weight.clone()")

    __dlpack__ = data_ptr

    def tolist(self) -> Any:
        return self.plain().tolist()

    def numpy(self, *, force: bool = False) -> Any:
        array = self.plain().numpy()
        array.flags.writeable = False
        return array

    def share_memory_(self) -> "PackedWeight":
        # Forked workers share the packed pages as they are, and other workers are sent the values.
        return self

    def __repr__(self, *, tensor_contents: Any = None) -> str:
        # The compiler logs tensors that have no values.
        return f"PackedWeight(shape={tuple(self.shape)}, dtype={self.dtype})"

    def __format__(self, format_spec: str) -> str:
        return format(self.item(), format_spec) if self.dim() == 0 else object.__format__(self, format_spec)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not isinstance(self, nn.Parameter):
            return self.plain().__reduce_ex__(protocol)
        return pack_parameter, (self.plain(), self.packing.by_input, self.requires_grad)

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        if not isinstance(self, nn.Parameter):
            return self.plain()
        # Packed weights never change, so the copy shares them until one of the two is written to.
        with torch.inference_mode(False):
            key = make_key(self.key.weights)
            twin = PackedWeight(key, self.packing, self.shape, self.stride(), self.storage_offset(), self.dtype)
            return _as_parameter(twin, self.requires_grad)


def _may_become_data(tensor: Tensor, data: Tensor) -> bool:
    """PyTorch asks this at `tensor.data = data`. A plain tensor would take over a storage that has no memory."""
    if isinstance(data, PackedWeight) and not isinstance(tensor, PackedWeight):
        return False
    return bool(aten._has_compatible_shallow_copy_type.default.decompose(tensor, data))


# This key comes before autograd, which would answer without asking the subclass. Plain tensors do not have it.
_library = torch.library.Library("aten", "IMPL")
_library.impl("_has_compatible_shallow_copy_type", _may_become_data, "PythonTLSSnapshot")


def can_pack(tensor: object) -> bool:
    return (
        isinstance(tensor, Tensor)
        and type(tensor) in (Tensor, nn.Parameter)
        and tensor.is_cpu
        and tensor.layout is torch.strided
        and tensor.dtype in TYPES
        and tensor.dim() == 2
        and tensor.numel() > 0
    )


def pack(matrix: Tensor, by_input: bool) -> PackedWeight:
    weights = _pack_values(matrix, by_input)
    packing = Packing(weights.outputs, weights.inputs, matrix.dtype, by_input)
    with torch.inference_mode(False):
        return PackedWeight(make_key(weights), packing, matrix.shape, (matrix.shape[1], 1), 0, matrix.dtype)


def pack_parameter(matrix: Tensor, by_input: bool, requires_grad: bool) -> Tensor:
    with torch.inference_mode(False):
        return _as_parameter(pack(matrix, by_input), requires_grad)


def _pack_values(matrix: Tensor, by_input: bool) -> Weights:
    return Weights.from_tensor(matrix.detach().t() if by_input else matrix)


def _as_parameter(weight: PackedWeight, requires_grad: bool) -> Tensor:
    # A hook can be added only while a gradient is required, but it stays when the weight is frozen and thawed.
    parameter = nn.Parameter(weight)
    parameter.register_hook(_refuse_gradient)
    return parameter.requires_grad_(requires_grad)


def _refuse_gradient(gradient: Tensor) -> None:
    raise RuntimeError(
        "weights packed by bfblas.torch.optimize() cannot be trained. Freeze them with requires_grad_(False), "
        "or train the plain model with bfblas.torch.enable()"
    )


def _on_packed(func: Any, args: Any) -> Tensor | None:
    """The result of an operator that can use the packed form, or else None."""
    result = None
    if func is aten.embedding.default:
        weight, indices = args[:2]
        if isinstance(weight, PackedWeight) and weight.by_input is False and is_index(indices):
            result = torch.ops.bfblas.rows(weight.key, indices, weight.packing.inputs, weight.dtype)
    elif func is aten.mm.default or func is aten.addmm.default:
        bias, (x, weight) = args[0] if len(args) == 3 else None, args[-2:]
        if (
            isinstance(weight, PackedWeight)
            and weight.by_input
            and x.shape[1:] == (weight.packing.inputs,)
            and (bias is None or bias.shape == (weight.packing.outputs,))
            and all(_is_operand(tensor, weight.dtype) for tensor in (x, bias) if tensor is not None)
        ):
            result = torch.ops.bfblas.linear(weight.key, x, bias, weight.packing.outputs)
    return result


def is_index(tensor: Tensor) -> bool:
    return _is_operand(tensor, torch.int64) or _is_operand(tensor, torch.int32)


def _is_operand(tensor: Tensor, dtype: torch.dtype) -> bool:
    return tensor.dtype is dtype and type(tensor) is not PackedWeight and tensor.layout is torch.strided


def _view(func: Any, args: Any, kwargs: Any) -> Any:
    base = args[0]

    def wrap(view: Tensor) -> PackedWeight:
        # A view is an inference tensor exactly if its base is one.
        with torch.inference_mode(base.is_inference()):
            return PackedWeight(base.key, base.packing, view.shape, view.stride(), view.storage_offset(), view.dtype)

    if func is aten.detach.default or func is aten.alias.default:
        return wrap(base)
    # The operator runs on a tensor without values, for the geometry of its result, and no tracer is to record that.
    with torch.utils._python_dispatch._disable_current_modes():
        outputs, inputs, dtype, _ = base.packing
        views = func(base._select(torch.empty(outputs * inputs, dtype=dtype, device="meta")), *args[1:], **kwargs)
    return tree_map_only(Tensor, wrap, views)


def _on_plain(func: Any, args: Any, kwargs: Any) -> Any:
    if func.namespace == "c10d":
        # Collectives write without saying so, and after they have returned.
        raise RuntimeError(f"{func} cannot take weights packed by bfblas; pass it weight.clone()")
    arguments = func._schema.arguments
    given = dict(zip((argument.name for argument in arguments), args, strict=False)) | kwargs
    targets = [given.get(argument.name) for argument in arguments if argument.is_write]
    written = [leaf for leaf in tree_leaves(targets) if isinstance(leaf, PackedWeight)]
    if written and torch.Tag.inplace_view in func.tags:
        raise RuntimeError(f"{func} cannot change the shape or storage of weights packed by bfblas")
    if any(not hasattr(weight.key, "weights") for weight in written):
        raise RuntimeError("weights packed by bfblas cannot be written to in compiled code")

    matrices: dict[int, Tensor] = {}
    originals: dict[int, Tensor] = {}

    def unpack(weight: PackedWeight) -> Tensor:
        if id(weight.key) not in matrices:
            matrices[id(weight.key)] = weight._unpack()
        plain = weight._select(matrices[id(weight.key)])
        if any(weight is target for target in written):
            originals[id(plain)] = weight
        return plain

    args, kwargs = tree_map_only(PackedWeight, unpack, (args, kwargs))
    result = func(*args, **kwargs)
    for weight in written:
        weight.key.weights = _pack_values(matrices[id(weight.key)], weight.packing.by_input)
    return tree_map_only(Tensor, lambda tensor: originals.get(id(tensor), tensor), result)
