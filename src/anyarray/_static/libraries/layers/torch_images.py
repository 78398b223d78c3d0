"""`torch.nn`: the layers that take channels, then axes of space or time."""

from typing import Annotated, Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from anyarray import Dims


def _each(value: Any, rank: int) -> Any:
    return (value,) * rank if isinstance(value, int) else value


class _Conv(nn.Module):
    _function: Any
    _rank: int

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        bias: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride = _each(kernel_size, self._rank), _each(stride, self._rank)
        self.padding, self.dilation = _each(padding, self._rank), _each(dilation, self._rank)
        self.weight = torch.empty((out_channels, in_channels // groups, *self.kernel_size))
        self.bias = torch.empty((out_channels,)) if bias else None

    def forward(self, input: Any) -> Any:
        return self._function(
            input, self.weight, None, self.stride, self.padding, self.dilation, self.groups
        )


class Conv1d(_Conv):
    _function, _rank = F.conv1d, 1


class Conv2d(_Conv):
    _function, _rank = F.conv2d, 2


class Conv3d(_Conv):
    _function, _rank = F.conv3d, 3


class _ConvTranspose(nn.Module):
    _function: Any
    _rank: int

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Any = 1,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self.in_channels, self.out_channels = in_channels, out_channels
        kernel = _each(kernel_size, self._rank)
        self.weight = torch.empty((in_channels, out_channels // groups, *kernel))
        self._options = stride, padding, output_padding, groups, dilation

    def forward(self, input: Any, output_size: Any = None) -> Any:
        if output_size is not None:
            raise NotImplementedError
        return self._function(input, self.weight, None, *self._options)


class ConvTranspose1d(_ConvTranspose):
    _function, _rank = F.conv_transpose1d, 1


class ConvTranspose2d(_ConvTranspose):
    _function, _rank = F.conv_transpose2d, 2


class ConvTranspose3d(_ConvTranspose):
    _function, _rank = F.conv_transpose3d, 3


class _Functional(nn.Module):
    """A layer whose arguments are those of a function, after its input."""

    _function: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._args, self._kwargs = args, kwargs

    def forward(self, input: Any) -> Any:
        return self._function(input, *self._args, **self._kwargs)


class _MaxPool(_Functional):
    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__(kernel_size, stride, padding, dilation, ceil_mode, return_indices)


class MaxPool1d(_MaxPool):
    _function = F.max_pool1d


class MaxPool2d(_MaxPool):
    _function = F.max_pool2d


class MaxPool3d(_MaxPool):
    _function = F.max_pool3d


class AvgPool1d(_Functional):
    _function = F.avg_pool1d


class AvgPool2d(_Functional):
    _function = F.avg_pool2d


class AvgPool3d(_Functional):
    _function = F.avg_pool3d


class AdaptiveMaxPool1d(_Functional):
    _function = F.adaptive_max_pool1d


class AdaptiveMaxPool2d(_Functional):
    _function = F.adaptive_max_pool2d


class AdaptiveMaxPool3d(_Functional):
    _function = F.adaptive_max_pool3d


AdaptiveAvgPool1d, AdaptiveAvgPool2d = AdaptiveMaxPool1d, AdaptiveMaxPool2d
AdaptiveAvgPool3d = AdaptiveMaxPool3d


class Upsample(_Functional):
    _function = F.interpolate


UpsamplingNearest2d = UpsamplingBilinear2d = Upsample


class PixelShuffle(_Functional):
    _function = F.pixel_shuffle


class PixelUnshuffle(_Functional):
    _function = F.pixel_unshuffle


class Unfold(_Functional):
    _function = F.unfold


class ZeroPad1d(nn.Module):
    _ends = 2

    def __init__(self, padding: Any, value: float = 0) -> None:
        self.padding = _each(padding, self._ends)

    def forward(self, input: Any) -> Any:
        return F.pad(input, self.padding)


class ZeroPad2d(ZeroPad1d):
    _ends = 4


ConstantPad1d = ReflectionPad1d = ReplicationPad1d = ZeroPad1d
ConstantPad2d = ReflectionPad2d = ReplicationPad2d = ZeroPad2d


class SyncBatchNorm(nn.Module):
    def __init__(self, num_features: int, *args: Any, **kwargs: Any) -> None:
        self.num_features = num_features
        self.weight = self.bias = torch.empty((num_features,))
        self.running_mean = self.running_var = self.weight

    def forward(self, input: Any) -> Any:
        return F.batch_norm(input, self.running_mean, self.running_var)


class BatchNorm1d(SyncBatchNorm):
    def forward(
        self, input: Annotated[Tensor, Dims("_ _")] | Annotated[Tensor, Dims("_ _ _")]
    ) -> Any:
        return super().forward(input)


class BatchNorm2d(SyncBatchNorm):
    def forward(self, input: Annotated[Tensor, Dims("batch channels height width")]) -> Any:
        return super().forward(input)


class BatchNorm3d(SyncBatchNorm):
    def forward(self, input: Annotated[Tensor, Dims("batch channels depth height width")]) -> Any:
        return super().forward(input)


# Without `affine`, the real ones take any number of channels.
InstanceNorm1d = InstanceNorm2d = InstanceNorm3d = LocalResponseNorm = nn.ReLU


class GroupNorm(nn.Module):
    def __init__(
        self, num_groups: int, num_channels: int, eps: float = 0, affine: bool = True, **kwargs: Any
    ) -> None:
        self.num_groups, self.num_channels = num_groups, num_channels
        self.weight = torch.empty((num_channels,)) if affine else None

    def forward(self, input: Any) -> Any:
        return F.group_norm(input, self.num_groups, self.weight)
