"""The headline set: cases of the table from Llama, Whisper, ResNet and a 3-D U-Net, and the five founding operators."""

HEADLINE = (
    # Elementwise, with broadcast
    "Add 16M f32",
    "Add bias f16",
    "SWhere attention mask f32",
    "Eltwise sum of 4 f16",
    "LinalgCross 1M vectors f32",
    "RotaryPositionEmbedding prefill 2048 half f16",
    # Activations
    "SwiGlu Llama bf16",
    "GeluV2 Whisper f32",
    "Relu ResNet f16",
    "LeakyRelu U-Net f32",
    # Softmax and norms
    "Softmax Whisper scores f32",
    "Softmax Llama vocabulary f16",
    "Softmax U-Net classes f32",
    "RmsNorm Llama bf16",
    "LayerNorm Whisper f16",
    "BatchNorm ResNet inference f32",
    "CrossEntropyLoss Llama bf16",
    # Reductions and scans
    "ReduceSum 4096x4096 inner f32",
    "ReduceSum 4096x4096 outer f16",
    "ArgMax 1x128k f32",
    "Cumsum 64x128k f32",
    # Permute, gather and scatter
    "Permute heads f16",
    "Permute NCHW to NHWC f32",
    "Embedding 4096 of 8000x1024 f16",
    "InplaceIndexCopy KV cache f16",
    "DynamicStitch 262144x64 f32",
    # Sorting
    "Sort 1x128k f32",
    "Topk 50 of 16x128k bf16",
    # Pooling
    "MaxPool2dWithIndices ResNet 3x3/2 f32",
    "MaxPool3dWithArgmax 3-D U-Net f16",
    "AdaptiveAvgPool2d ResNet global f32",
    # Products
    "Mm 2048^3 f32",
    "Mm 2048^3 bf16",
    "Mm 1500x384x1536 linear f16",
    "Mv 8192x4096 f16",
    # Attention
    "FusedInferAttentionScoreV2 Llama prefill 512 f16",
    "FusedInferAttentionScoreV2 Llama decode 4096 f16",
    "FusedInferAttentionScoreV2 Whisper encoder f16",
    # Convolution
    "Convolution ResNet-50 3x3/1 128>128@28 f32",
    "Convolution ResNet-50 1x1/1 128>512@28 f32",
    "Convolution 3-D U-Net 32>32 f16",
)

COMPUTE_BOUND = ("Mm 2048^3 f32", "Convolution 3-D U-Net 32>32 f16", "FusedInferAttentionScoreV2 Whisper encoder f16")

# Each has one size that the seed varies, so that its work grows in proportion. At this scale it touches about 130 MB or
# more, twice what two cores with a last-level cache each can hold.
LINEAR = {"Add 16M f32": 1, "Softmax Whisper scores f32": 2, "Exp 16M f32": 1, "Cumsum 64x128k f32": 2}
