"""`torch.nn`: the layers that take channels, then axes of space or time."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional as F

from anyarray._static.libraries.layers.primitives import divide, each, expect, unknown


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
        self.kernel_size, self.stride = each(kernel_size, self._rank), each(stride, self._rank)
        self.padding, self.dilation = each(padding, self._rank), each(dilation, self._rank)
        self.weight = torch.empty((*self._channels(), *self.kernel_size))
        self.bias = torch.empty((out_channels,)) if bias else None

    def _channels(self) -> Any:
        return self.out_channels, divide(self.in_channels, self.groups, "channels into groups")

    def _conv_forward(self, input: Any, weight: Any, bias: Any) -> Any:
        options = self.stride, self.padding, self.dilation, self.groups
        return self._function(input, weight, bias, *options)

    def forward(self, input: Any) -> Any:
        return self._conv_forward(input, self.weight, None)


class Conv1d(_Conv):
    _function, _rank = F.conv1d, 1


class Conv2d(_Conv):
    _function, _rank = F.conv2d, 2


class Conv3d(_Conv):
    _function, _rank = F.conv3d, 3


class LazyConv2d(Conv2d):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(unknown(), *args, **kwargs)


class _ConvTranspose(_Conv):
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
        options = stride, padding, dilation, groups, bias
        super().__init__(in_channels, out_channels, kernel_size, *options)
        self.output_padding = each(output_padding, self._rank)

    def _channels(self) -> Any:
        return self.in_channels, divide(self.out_channels, self.groups, "channels into groups")

    def forward(self, input: Any, output_size: Any = None) -> Any:
        extra = self.output_padding if output_size is None else unknown()
        options = self.stride, self.padding, extra, self.groups, self.dilation
        return self._function(input, self.weight, None, *options)


class ConvTranspose1d(_ConvTranspose):
    _function, _rank = F.conv_transpose1d, 1


class ConvTranspose2d(_ConvTranspose):
    _function, _rank = F.conv_transpose2d, 2


class ConvTranspose3d(_ConvTranspose):
    _function, _rank = F.conv_transpose3d, 3


class _MaxPool(nn.Module):
    _function: Any

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.dilation = padding, dilation
        self.return_indices, self.ceil_mode = return_indices, ceil_mode

    def forward(self, input: Any) -> Any:
        window = self.kernel_size, self.stride, self.padding, self.dilation
        return self._function(input, *window, self.ceil_mode, self.return_indices)


class MaxPool1d(_MaxPool):
    _function = F.max_pool1d


class MaxPool2d(_MaxPool):
    _function = F.max_pool2d


class MaxPool3d(_MaxPool):
    _function = F.max_pool3d


class _Functional(nn.Module):
    """A layer whose arguments are those of a function, after its input."""

    _function: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._args, self._kwargs = args, kwargs

    def forward(self, input: Any) -> Any:
        return self._function(input, *self._args, **self._kwargs)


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


class AdaptiveAvgPool1d(_Functional):
    _function = F.adaptive_avg_pool1d


class AdaptiveAvgPool2d(_Functional):
    _function = F.adaptive_avg_pool2d


class AdaptiveAvgPool3d(_Functional):
    _function = F.adaptive_avg_pool3d


class PixelShuffle(_Functional):
    _function = F.pixel_shuffle


class PixelUnshuffle(_Functional):
    _function = F.pixel_unshuffle


class Unfold(_Functional):
    _function = F.unfold


class Fold(_Functional):
    _function = F.fold


class Upsample(_Functional):
    _function = F.interpolate


# fmt: off
class UpsamplingNearest2d(Upsample): ...
class UpsamplingBilinear2d(Upsample): ...
# fmt: on


class _Pad1d(nn.Module):
    _ends = 2

    def __init__(self, padding: Any, value: float = 0) -> None:
        self.padding = each(padding, self._ends)

    def forward(self, input: Any) -> Any:
        return F.pad(input, self.padding)


class _Pad2d(_Pad1d):
    _ends = 4


# fmt: off
class ConstantPad1d(_Pad1d): ...
class ReflectionPad1d(_Pad1d): ...
class ReplicationPad1d(_Pad1d): ...
class ZeroPad1d(ConstantPad1d): ...
class ConstantPad2d(_Pad2d): ...
class ReflectionPad2d(_Pad2d): ...
class ReplicationPad2d(_Pad2d): ...
class ZeroPad2d(ConstantPad2d): ...
# fmt: on


class _BatchNorm(nn.Module):
    _spaces: Any
    """The axes that may follow the channels."""

    def __init__(
        self,
        num_features: int,
        eps: float = 0,
        momentum: Any = 0,
        affine: bool = True,
        track_running_stats: bool = True,
        *args: Any,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        self.num_features, vector = num_features, torch.empty((num_features,))
        self.weight, self.bias = vector if affine else None, vector if affine and bias else None
        self.running_mean = self.running_var = vector if track_running_stats else None
        self._channels = num_features if affine or track_running_stats else None

    def forward(self, input: Any) -> Any:
        layouts = [(None, self._channels, *space) for space in self._spaces]
        return torch.empty(expect(input, "the input", *layouts))


class BatchNorm1d(_BatchNorm):
    _spaces = (), (None,)


class BatchNorm2d(_BatchNorm):
    _spaces = ((None, None),)


class BatchNorm3d(_BatchNorm):
    _spaces = ((None, None, None),)


class SyncBatchNorm(_BatchNorm):
    def forward(self, input: Any) -> Any:
        return F.batch_norm(input, self.running_mean, self.running_var, self.weight)


class _InstanceNorm(nn.Module):
    _rank: int

    def __init__(
        self,
        num_features: int,
        eps: float = 0,
        momentum: Any = 0,
        affine: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self.num_features = num_features
        self.weight = torch.empty((num_features,)) if affine else None
        self._channels = num_features if affine else None

    def forward(self, input: Any) -> Any:
        image = self._channels, *(None,) * self._rank
        return torch.empty(expect(input, "the input", image, (None, *image)))


class InstanceNorm1d(_InstanceNorm):
    _rank = 1


class InstanceNorm2d(_InstanceNorm):
    _rank = 2


class InstanceNorm3d(_InstanceNorm):
    _rank = 3


class GroupNorm(nn.Module):
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 0,
        affine: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        divide(num_channels, num_groups, "channels into groups")
        self.num_groups, self.num_channels = num_groups, num_channels
        self.weight = torch.empty((num_channels,)) if affine else None

    def forward(self, input: Any) -> Any:
        return F.group_norm(input, self.num_groups, self.weight)
