/* Whose a kernel is, and what it does if it is a library's. Its name and its operator tell. */
#ifndef GP_ANALYSIS_ADVICE_KERNEL_KINDS_H
#define GP_ANALYSIS_ADVICE_KERNEL_KINDS_H

#include "model/report.h"

typedef enum gp_kernel_kind {
    GP_KERNEL_OWN, /* its author can edit it; of all others, only the caller can change */
    GP_KERNEL_LIBRARY,
    GP_KERNEL_PRODUCT,           /* of matrices, or a convolution or attention */
    GP_KERNEL_FP32_PRODUCT,      /* one that leaves the tensor cores idle */
    GP_KERNEL_UNALIGNED_PRODUCT, /* the slow variant for sizes that are no multiple of 16 bytes */
    GP_KERNEL_LAYOUT_CHANGE,     /* cuDNN's, between NCHW and NHWC */
    GP_KERNEL_NCHW_NORM,         /* PyTorch's batch norm, which has a faster twin for NHWC */
    GP_KERNEL_COPY,
    GP_KERNEL_POINTWISE, /* or a reduction: a compiler would fuse it, and it gathers nothing */
} gp_kernel_kind;

/* `origin` is that of some of its launches, and may be NULL. */
gp_kernel_kind gp_kernel_kind_of(const gpuprof_kernel *kernel, const gpuprof_origin *origin);

#endif
