from tests.conformance.hard_data import sums

sums(
    """
    Softplus AddRelu Celu Selu FastGelu Swish Logit GeGlu GeGluV3 SwiGlu GeluMul Glu Lgamma Digamma
    GeGluBackward GeGluV3Backward SwiGluGrad GluBackward EluBackward SeluBackward GeluBackward GeluBackwardV2
    FastGeluBackward SiluBackward SwishBackward MishBackward HardswishBackward HardswishBackwardV2 TanhBackward
    LogSigmoidBackward SoftplusBackward RotaryPositionEmbedding
    ForeachAddList ForeachAddListV2 ForeachAddListInplace ForeachSubList ForeachSubListV2 ForeachSubListInplace
    ForeachAddcmulList ForeachAddcmulScalar ForeachAddcmulScalarV2 ForeachAddcmulScalarList
    ForeachAddcdivList ForeachAddcdivScalar ForeachAddcdivScalarV2 ForeachAddcdivScalarList
    ForeachLerpList ForeachLerpScalar
    SoftMarginLossBackward KlDivBackward KlDivTargetBackward BinaryCrossEntropyWithLogitsBackward
    BinaryCrossEntropyWithLogitsTargetBackward
    Arange Add Adds Sub Subs AddV3 Rsub Rsubs Addcmul Addcdiv Lerp Lerps LinalgCross Xlog1py LogAddExp LogAddExp2
    PowScalarTensor PowTensorScalar PowTensorTensor Addr Scale AffineGrid BatchNormElemt BatchNormElemtBackward
    ApplyAdam ApplyAdamW ApplyAdamWV2 FusedAdam FusedAdamw FusedSgd
    """,
    deep="Each result is a formula of a few elements.",
    terms="",
)
