// What each call takes on each chip. A row has a cell for the 310P, the 910B and the 950, and then the rest of a Rule.
//
// A cell lists types, pairs ("half to float"), widths ("16-bit types") or "any type". An entry holds in every mode,
// unless it names some in brackets. Other types are a compile error, or in a cell that starts with OPAPI_LATE, where
// the vendor's compiler lets them pass, a fault. `python3 -m codegen.api_table` copies the table into the manual.
#pragma once

#include "ascendc/rules.h"

#define OPAPI_ALIKE(cell) cell, cell, cell
#define OPAPI_OLD_AND_NEW(before_950, on_950) before_950, before_950, on_950
#define OPAPI_LACKING "nothing: that chip lacks the call"
#define OPAPI_ONLY_NEW(cell) OPAPI_OLD_AND_NEW(OPAPI_LACKING, cell)
#define OPAPI_FLOATS "half, float"
#define OPAPI_FLOATS_AND_BF16 "half, bfloat16_t, float"
#define OPAPI_NUMBERS "half, float, int16_t, int32_t"
#define OPAPI_SHORTS "int16_t, uint16_t"
#define OPAPI_WORDS "int16_t, uint16_t, int32_t, uint32_t"
#define OPAPI_BYTES "int8_t, uint8_t"
#define OPAPI_LONGS "int64_t, uint64_t"
#define OPAPI_BYTES_AND_LONGS OPAPI_COUNTED OPAPI_BYTES ", " OPAPI_LONGS
#define OPAPI_WIDTHS_16_32 "16-bit types, 32-bit types"
#define OPAPI_WIDTHS_8_32 "8-bit types, " OPAPI_WIDTHS_16_32
#define OPAPI_WIDTHS_8_64 OPAPI_WIDTHS_8_32 ", 64-bit types"
#define OPAPI_ALL_MIDDLE OPAPI_FLOATS_AND_BF16 ", " OPAPI_WORDS
#define OPAPI_ROUNDED " (RINT FLOOR CEIL ROUND TRUNC)"
#define OPAPI_ROUNDED_OR_NOT " (NONE RINT FLOOR CEIL ROUND TRUNC)"

// Rows that several calls share.
#define OPAPI_OF_FLOATS OPAPI_ALIKE(OPAPI_FLOATS)
#define OPAPI_LIKE_ADD OPAPI_OLD_AND_NEW(OPAPI_NUMBERS, OPAPI_ALL_MIDDLE OPAPI_BYTES_AND_LONGS)
#define OPAPI_LIKE_ADDS OPAPI_OLD_AND_NEW(OPAPI_NUMBERS, OPAPI_NUMBERS ", bfloat16_t" OPAPI_BYTES_AND_LONGS)
#define OPAPI_LIKE_AND OPAPI_SHORTS, OPAPI_SHORTS OPAPI_COUNTED "any type", OPAPI_WORDS OPAPI_BYTES_AND_LONGS
#define OPAPI_LIKE_SHIFT OPAPI_LATE OPAPI_LACKING, OPAPI_WORDS, OPAPI_WORDS OPAPI_BYTES_AND_LONGS
#define OPAPI_WITH_LONGS(cell) OPAPI_OLD_AND_NEW(cell, cell OPAPI_COUNTED OPAPI_LONGS)
#define OPAPI_NARROWING(cell) OPAPI_OLD_AND_NEW(cell, cell OPAPI_COUNTED "int64_t to float, int64_t to int32_t")
#define OPAPI_LIKE_REDUCE_MAX OPAPI_OLD_AND_NEW(OPAPI_FLOATS, OPAPI_FLOATS ", " OPAPI_WORDS OPAPI_COUNTED OPAPI_LONGS)
#define OPAPI_LIKE_COMPARE \
  OPAPI_FLOATS, OPAPI_FLOATS ", int32_t (EQ)", OPAPI_ALL_MIDDLE OPAPI_BYTES_AND_LONGS ", double"
#define OPAPI_LIKE_GATHER \
  OPAPI_OLD_AND_NEW(OPAPI_LATE OPAPI_WIDTHS_16_32, OPAPI_WIDTHS_16_32 ", 64-bit types" OPAPI_COUNTED "8-bit types")
#define OPAPI_NOT_ON_310P(on_910b, on_950) OPAPI_LATE OPAPI_LACKING, on_910b, on_950
#define OPAPI_ATOMIC_TYPES OPAPI_LATE OPAPI_NUMBERS ", bfloat16_t, int8_t"
#define OPAPI_NORM_TYPES OPAPI_OLD_AND_NEW(OPAPI_FLOATS, OPAPI_FLOATS_AND_BF16)

namespace opapi::aicore::rule {

inline constexpr Overlap kWhole = Overlap::kWholeRepeats, kApart = Overlap::kNone, kInPlace = Overlap::kExact,
                         kTolerated = Overlap::kNoneButTolerated;
inline constexpr Alignment kSources = Alignment::kSources;

// clang-format off

// Elementwise instructions.
OPAPI_RULE(Abs, OPAPI_OLD_AND_NEW(OPAPI_FLOATS, OPAPI_NUMBERS OPAPI_COUNTED "int8_t, int64_t"))
OPAPI_RULE(Neg, OPAPI_ONLY_NEW(OPAPI_NUMBERS ", int8_t, int64_t"))
OPAPI_RULE(Exp, OPAPI_OF_FLOATS)
OPAPI_RULE(Ln, OPAPI_OF_FLOATS)
OPAPI_RULE(Sqrt, OPAPI_OF_FLOATS)
OPAPI_RULE(Rsqrt, OPAPI_OF_FLOATS)
OPAPI_RULE(Reciprocal, OPAPI_WITH_LONGS(OPAPI_FLOATS))
OPAPI_RULE(Relu, OPAPI_OLD_AND_NEW(OPAPI_FLOATS ", int32_t", OPAPI_FLOATS ", int32_t" OPAPI_COUNTED "int64_t"))
OPAPI_RULE(Not, OPAPI_OLD_AND_NEW(OPAPI_SHORTS, OPAPI_FLOATS ", " OPAPI_WORDS OPAPI_BYTES_AND_LONGS))
OPAPI_RULE(Add, OPAPI_LIKE_ADD)
OPAPI_RULE(Sub, OPAPI_LIKE_ADD)
OPAPI_RULE(Max, OPAPI_LIKE_ADD)
OPAPI_RULE(Min, OPAPI_LIKE_ADD)
OPAPI_RULE(Mul, OPAPI_OLD_AND_NEW(OPAPI_NUMBERS, OPAPI_ALL_MIDDLE OPAPI_COUNTED OPAPI_LONGS))
OPAPI_RULE(Div, OPAPI_OLD_AND_NEW(OPAPI_FLOATS, OPAPI_FLOATS ", " OPAPI_WORDS OPAPI_COUNTED OPAPI_LONGS))
OPAPI_RULE(And, OPAPI_LIKE_AND)
OPAPI_RULE(Or, OPAPI_LIKE_AND)
OPAPI_RULE(AddRelu, OPAPI_WITH_LONGS(OPAPI_FLOATS ", int16_t"))
OPAPI_RULE(SubRelu, OPAPI_WITH_LONGS(OPAPI_FLOATS ", int16_t"))
OPAPI_RULE(AbsSub, OPAPI_ONLY_NEW(OPAPI_FLOATS))
OPAPI_RULE(ExpSub, OPAPI_ONLY_NEW(OPAPI_FLOATS ", half to float"))
OPAPI_RULE(Prelu, OPAPI_ONLY_NEW(OPAPI_FLOATS))
OPAPI_RULE(MulAddDst, OPAPI_WITH_LONGS(OPAPI_FLOATS ", half to float"))
OPAPI_RULE(FusedMulAdd, OPAPI_OLD_AND_NEW(OPAPI_FLOATS, OPAPI_FLOATS_AND_BF16 OPAPI_COUNTED OPAPI_LONGS))
OPAPI_RULE(FusedMulAddRelu, OPAPI_WITH_LONGS(OPAPI_FLOATS))
OPAPI_RULE(MulAddRelu, OPAPI_WITH_LONGS(OPAPI_FLOATS))
OPAPI_RULE(MulCast, OPAPI_NARROWING(OPAPI_LATE "half to int8_t, half to uint8_t"))
OPAPI_RULE(AddReluCast, OPAPI_NARROWING("half to int8_t, int16_t to int8_t, float to half"))
OPAPI_RULE(SubReluCast, OPAPI_NARROWING("half to int8_t, int16_t to int8_t, float to half"))
OPAPI_RULE(Adds, OPAPI_LIKE_ADDS)
OPAPI_RULE(Maxs, OPAPI_LIKE_ADDS)
OPAPI_RULE(Mins, OPAPI_LIKE_ADDS)
OPAPI_RULE(Muls, OPAPI_OLD_AND_NEW(OPAPI_NUMBERS, OPAPI_NUMBERS ", bfloat16_t" OPAPI_COUNTED OPAPI_LONGS))
OPAPI_RULE(Subs, OPAPI_ONLY_NEW(OPAPI_NUMBERS ", bfloat16_t" OPAPI_COUNTED OPAPI_LONGS))
OPAPI_RULE(Divs, OPAPI_ONLY_NEW(OPAPI_FLOATS OPAPI_COUNTED OPAPI_LONGS))
OPAPI_RULE(Ands, OPAPI_ONLY_NEW(OPAPI_SHORTS OPAPI_COUNTED OPAPI_LONGS))
OPAPI_RULE(Ors, OPAPI_ONLY_NEW(OPAPI_SHORTS OPAPI_COUNTED OPAPI_LONGS))
OPAPI_RULE(ShiftLeft, OPAPI_LIKE_SHIFT)
OPAPI_RULE(ShiftRight, OPAPI_LIKE_SHIFT)
OPAPI_RULE(LeakyRelu, OPAPI_OF_FLOATS)
OPAPI_RULE(Axpy, OPAPI_OLD_AND_NEW(OPAPI_FLOATS ", half to float",
                                   OPAPI_FLOATS_AND_BF16 ", half to float" OPAPI_COUNTED OPAPI_LONGS))
OPAPI_RULE(Duplicate, OPAPI_OLD_AND_NEW(OPAPI_ALL_MIDDLE, OPAPI_ALL_MIDDLE OPAPI_BYTES_AND_LONGS ", bool"))
OPAPI_RULE(CreateVecIndex, OPAPI_OLD_AND_NEW(OPAPI_NUMBERS, OPAPI_NUMBERS OPAPI_COUNTED "int8_t, int64_t"))
OPAPI_RULE(Copy, OPAPI_OLD_AND_NEW(OPAPI_LATE OPAPI_WIDTHS_16_32,
                                   OPAPI_WIDTHS_16_32 OPAPI_COUNTED "8-bit types, 64-bit types"))

// Conversions. The modes are those of RoundMode.
OPAPI_RULE(Cast,
    "float to half (NONE ODD), float to int32_t" OPAPI_ROUNDED ", half to float (NONE), half to int32_t" OPAPI_ROUNDED
    ", half to int16_t (RINT), half to int8_t (NONE FLOOR CEIL ROUND TRUNC), half to uint8_t (NONE FLOOR CEIL ROUND "
    "TRUNC), half to int4b_t (NONE), int8_t to half (NONE), uint8_t to half (NONE), int16_t to half (NONE), "
    "int32_t to half, int32_t to float (NONE), int32_t to int16_t (NONE), float to float (no mode), "
    "float to int16_t (no mode), float to int64_t (no mode), int16_t to float (no mode), int16_t to int8_t (no mode), "
    "int16_t to uint8_t (no mode), int32_t to int64_t (no mode), int64_t to int32_t (no mode), "
    "int64_t to float (no mode)",

    "float to half, float to bfloat16_t" OPAPI_ROUNDED ", float to float" OPAPI_ROUNDED ", float to int16_t" OPAPI_ROUNDED
    ", float to int32_t" OPAPI_ROUNDED ", float to int64_t" OPAPI_ROUNDED ", half to float (NONE), half to int32_t"
    OPAPI_ROUNDED ", half to int16_t" OPAPI_ROUNDED ", half to int8_t" OPAPI_ROUNDED_OR_NOT ", half to uint8_t"
    OPAPI_ROUNDED_OR_NOT ", half to int4b_t" OPAPI_ROUNDED_OR_NOT ", bfloat16_t to float (NONE), bfloat16_t to int32_t"
    OPAPI_ROUNDED ", int4b_t to half (NONE), int8_t to half (NONE), uint8_t to half (NONE), int16_t to half"
    OPAPI_ROUNDED_OR_NOT ", int16_t to float (NONE), int32_t to half, int32_t to float" OPAPI_ROUNDED_OR_NOT
    ", int32_t to int16_t (NONE), int32_t to int64_t (NONE), int64_t to int32_t (NONE), int64_t to float" OPAPI_ROUNDED
    ", int16_t to int8_t (no mode), int16_t to uint8_t (no mode)",

    OPAPI_LATE "float to half, float to bfloat16_t" OPAPI_ROUNDED ", float to float" OPAPI_ROUNDED ", float to int16_t"
    OPAPI_ROUNDED ", float to int32_t" OPAPI_ROUNDED ", float to int64_t" OPAPI_ROUNDED ", half to float (NONE), "
    "half to bfloat16_t" OPAPI_ROUNDED ", half to int32_t" OPAPI_ROUNDED ", half to int16_t" OPAPI_ROUNDED
    ", half to int8_t" OPAPI_ROUNDED_OR_NOT ", half to uint8_t" OPAPI_ROUNDED_OR_NOT ", half to int4b_t"
    OPAPI_ROUNDED_OR_NOT ", bfloat16_t to float (NONE), bfloat16_t to half" OPAPI_ROUNDED ", bfloat16_t to int32_t"
    OPAPI_ROUNDED ", int4b_t to half (NONE), int4b_t to bfloat16_t (NONE), int4b_t to int16_t (NONE), "
    "int8_t to half (NONE), int8_t to int16_t (NONE), int8_t to int32_t (NONE), uint8_t to half (NONE), "
    "uint8_t to uint16_t (NONE), uint8_t to uint32_t (NONE), int16_t to half" OPAPI_ROUNDED_OR_NOT
    ", int16_t to float (NONE), int16_t to int4b_t (NONE), int16_t to uint8_t (NONE), int16_t to int32_t (NONE), "
    "int16_t to uint32_t (NONE), uint16_t to uint8_t (NONE), uint16_t to uint32_t (NONE), int32_t to half, "
    "int32_t to float" OPAPI_ROUNDED_OR_NOT ", int32_t to uint8_t (NONE), int32_t to int16_t (NONE), "
    "int32_t to uint16_t (NONE), int32_t to int64_t (NONE), uint32_t to uint8_t (NONE), uint32_t to int16_t (NONE), "
    "uint32_t to uint16_t (NONE), int64_t to int32_t (NONE), int64_t to float" OPAPI_ROUNDED ", int64_t to double"
    OPAPI_ROUNDED ", double to float" OPAPI_ROUNDED ", double to bfloat16_t" OPAPI_ROUNDED
    ", double to int32_t (TRUNC), double to int64_t (TRUNC)")
OPAPI_RULE(Truncate, OPAPI_ONLY_NEW("half" OPAPI_ROUNDED ", bfloat16_t" OPAPI_ROUNDED ", float" OPAPI_ROUNDED))
OPAPI_RULE(CastDequant, OPAPI_ALIKE(OPAPI_LATE "int16_t to int8_t, int16_t to uint8_t, int32_t to half"))
OPAPI_RULE(AddDeqRelu, OPAPI_ALIKE("int32_t to half"))

// Comparing and choosing. The modes are those of CMPMODE.
OPAPI_RULE(Compare, OPAPI_LIKE_COMPARE)
OPAPI_RULE(Compares, OPAPI_LIKE_COMPARE)
OPAPI_NAMED_RULE(CompareIntoRegister, "Compare into the register", OPAPI_OF_FLOATS)
OPAPI_RULE(Select, OPAPI_OLD_AND_NEW(OPAPI_FLOATS, OPAPI_ALL_MIDDLE OPAPI_BYTES_AND_LONGS))
OPAPI_RULE(GatherMask, OPAPI_OLD_AND_NEW(OPAPI_LATE OPAPI_WIDTHS_16_32, OPAPI_WIDTHS_8_32), Overlap::kAny)

// Reductions.
OPAPI_RULE(ReducePairElem, OPAPI_OF_FLOATS, Overlap::kAny)
OPAPI_RULE(ReduceDataBlock, OPAPI_OF_FLOATS, Overlap::kAny, {}, kSources)
OPAPI_RULE(ReduceRepeat, OPAPI_OLD_AND_NEW(OPAPI_FLOATS, OPAPI_FLOATS ", " OPAPI_WORDS ", int16_t to int32_t, "
                                           "uint16_t to uint32_t"), Overlap::kAny, {}, kSources)
OPAPI_RULE(ReduceSum, OPAPI_WITH_LONGS(OPAPI_FLOATS), Overlap::kAny, {}, kSources)
OPAPI_RULE(ReduceMax, OPAPI_LIKE_REDUCE_MAX, Overlap::kAny, {}, kSources)
OPAPI_RULE(ReduceMin, OPAPI_LIKE_REDUCE_MAX, Overlap::kAny, {}, kSources)
OPAPI_RULE(GetReduceRepeatSumSpr, OPAPI_NOT_ON_310P("any type", "any type"), Overlap::kAny)
OPAPI_RULE(GetReduceRepeatMaxMinSpr, OPAPI_OLD_AND_NEW("any type", OPAPI_LATE OPAPI_LACKING), Overlap::kAny)

// Moving and sorting.
OPAPI_RULE(Gather, OPAPI_LIKE_GATHER, Overlap::kAny)
OPAPI_RULE(Scatter, OPAPI_LATE OPAPI_WIDTHS_16_32, OPAPI_LATE OPAPI_LACKING,
           OPAPI_WIDTHS_16_32 ", 64-bit types" OPAPI_COUNTED "8-bit types", Overlap::kAny)
OPAPI_RULE(Gatherb, OPAPI_NOT_ON_310P(OPAPI_LATE OPAPI_WIDTHS_16_32, OPAPI_WIDTHS_8_64), Overlap::kAny)
OPAPI_RULE(Brcb, OPAPI_OLD_AND_NEW(OPAPI_LATE OPAPI_WIDTHS_16_32, OPAPI_WIDTHS_8_64), Overlap::kAny)
OPAPI_RULE(Transpose, OPAPI_ALIKE(OPAPI_LATE "16-bit types"), Overlap::kAny)
OPAPI_NAMED_RULE(TransposeImages, "Transpose with TransposeParamsExt", OPAPI_ALIKE(OPAPI_LATE OPAPI_WIDTHS_8_32),
                 Overlap::kAny)
OPAPI_RULE(TransDataTo5HD, OPAPI_ALIKE(OPAPI_LATE OPAPI_WIDTHS_8_32), Overlap::kAny)
OPAPI_RULE(Interleave, OPAPI_ONLY_NEW(OPAPI_WIDTHS_8_64), kApart)
OPAPI_RULE(DeInterleave, OPAPI_ONLY_NEW(OPAPI_WIDTHS_8_64), kApart)
OPAPI_RULE(Sort32, OPAPI_NOT_ON_310P(OPAPI_FLOATS, OPAPI_FLOATS), Overlap::kAny)
OPAPI_RULE(Sort, OPAPI_OF_FLOATS, Overlap::kAny)
OPAPI_RULE(Extract, OPAPI_ALIKE(OPAPI_LATE OPAPI_FLOATS), Overlap::kAny)
OPAPI_RULE(MrgSort, OPAPI_ALIKE(OPAPI_LATE OPAPI_FLOATS), kApart, {}, Alignment::kResults)

// Copies, the cube unit and SIMT.
OPAPI_RULE(DataCopyPad, OPAPI_NOT_ON_310P("any type", "any type"), Overlap::kAny)
OPAPI_NAMED_RULE(CompactDataCopyPad, "DataCopyPad with PaddingMode::Compact", OPAPI_ONLY_NEW("any type"), Overlap::kAny)
OPAPI_RULE(SetPadValue, OPAPI_NOT_ON_310P("any type", "any type"), Overlap::kAny)
OPAPI_RULE(SetAtomicAdd, OPAPI_LATE OPAPI_FLOATS ", int16_t", OPAPI_ATOMIC_TYPES, OPAPI_ATOMIC_TYPES, Overlap::kAny)
OPAPI_RULE(SetAtomicMax, OPAPI_NOT_ON_310P(OPAPI_ATOMIC_TYPES, OPAPI_ATOMIC_TYPES), Overlap::kAny)
OPAPI_RULE(SetAtomicMin, OPAPI_NOT_ON_310P(OPAPI_ATOMIC_TYPES, OPAPI_ATOMIC_TYPES), Overlap::kAny)
OPAPI_RULE(AtomicAdd, OPAPI_ONLY_NEW("float, int32_t, uint32_t, " OPAPI_LONGS), Overlap::kAny)
OPAPI_RULE(AtomicMax, OPAPI_ONLY_NEW("float, int32_t, uint32_t, " OPAPI_LONGS), Overlap::kAny)
OPAPI_RULE(AtomicMin, OPAPI_ONLY_NEW("float, int32_t, uint32_t, " OPAPI_LONGS), Overlap::kAny)
OPAPI_RULE(AtomicExch, OPAPI_ONLY_NEW("uint32_t, uint64_t"), Overlap::kAny)
OPAPI_RULE(AtomicCas, OPAPI_ONLY_NEW("uint32_t, uint64_t"), Overlap::kAny)
OPAPI_RULE(Mmad, OPAPI_LATE "half to float, int8_t to int32_t, int4b_t to int32_t",
           OPAPI_LATE "half to float, bfloat16_t to float, float to float, int8_t to int32_t, int4b_t to int32_t",
           OPAPI_LATE "half to float, bfloat16_t to float, float to float, int8_t to int32_t", Overlap::kAny)
OPAPI_RULE(MmadWithSparse, OPAPI_NOT_ON_310P("int8_t to int32_t", OPAPI_LATE OPAPI_LACKING), Overlap::kAny)
OPAPI_RULE(LoadDataWithSparse, OPAPI_NOT_ON_310P("int8_t", OPAPI_LATE OPAPI_LACKING), Overlap::kAny)
OPAPI_NAMED_RULE(LoadRectangle, "LoadData with LoadData2DParamsV2",
                 OPAPI_OLD_AND_NEW(OPAPI_LATE OPAPI_LACKING, "any type"), Overlap::kAny)
OPAPI_RULE(LoadDataWithTranspose, OPAPI_NOT_ON_310P("any type", "any type"), Overlap::kAny)
OPAPI_RULE(Fixpipe, OPAPI_NOT_ON_310P("any type", "any type"), Overlap::kAny)
OPAPI_RULE(asc_vf_call, OPAPI_ONLY_NEW("any type"), Overlap::kAny)

// The library's elementwise calls.
OPAPI_RULE(Sin, OPAPI_OF_FLOATS, kTolerated, {3, 8})
OPAPI_RULE(Cos, OPAPI_OF_FLOATS, kTolerated, {3, 8})
OPAPI_RULE(Tan, OPAPI_OF_FLOATS, kApart, {4, 10})
OPAPI_RULE(Asin, OPAPI_OF_FLOATS, kApart, {2, 6})
OPAPI_RULE(Acos, OPAPI_OF_FLOATS, kApart, {2, 6})
OPAPI_RULE(Atan, OPAPI_OF_FLOATS, kApart, {5, 12})
OPAPI_RULE(Sinh, OPAPI_OF_FLOATS, kApart, {1, 4})
OPAPI_RULE(Cosh, OPAPI_OF_FLOATS, kApart, {2, 6})
OPAPI_RULE(Tanh, OPAPI_OF_FLOATS, kTolerated, {1, 4})
OPAPI_RULE(Asinh, OPAPI_OF_FLOATS, kApart, {3, 3})
OPAPI_RULE(Acosh, OPAPI_OF_FLOATS, kApart, {1, 2})
OPAPI_RULE(Atanh, OPAPI_OF_FLOATS, kApart, {1, 4})
OPAPI_RULE(Erf, OPAPI_OF_FLOATS, kTolerated, {3, 8})
OPAPI_RULE(Erfc, OPAPI_OF_FLOATS, kApart, {7, 16})
OPAPI_RULE(Lgamma, OPAPI_OF_FLOATS, kApart, {8, 26})
OPAPI_RULE(Digamma, OPAPI_OF_FLOATS, kApart, {7, 16})
OPAPI_RULE(Log, OPAPI_OF_FLOATS, kTolerated)
OPAPI_RULE(Log2, OPAPI_OF_FLOATS, kTolerated, {0, 1})
OPAPI_RULE(Log10, OPAPI_OF_FLOATS, kTolerated)
OPAPI_NAMED_RULE(TaylorExp, "Exp with a Taylor order", OPAPI_NOT_ON_310P(OPAPI_FLOATS, OPAPI_FLOATS), kApart, {3, 4})
OPAPI_RULE(Floor, OPAPI_OF_FLOATS, kTolerated, {0, 2})
OPAPI_RULE(Ceil, OPAPI_OF_FLOATS, kTolerated, {0, 2})
OPAPI_RULE(Trunc, OPAPI_OF_FLOATS, kInPlace, {0, 2})
OPAPI_RULE(Round, OPAPI_OF_FLOATS, kInPlace, {0, 1})
OPAPI_RULE(Frac, OPAPI_OF_FLOATS, kApart, {0, 4})
OPAPI_RULE(Fmod, OPAPI_OF_FLOATS, kApart, {0, 8})
OPAPI_RULE(Sign, OPAPI_OLD_AND_NEW(OPAPI_FLOATS, OPAPI_FLOATS ", int64_t"), kTolerated, {3, 3})
OPAPI_RULE(Hypot, OPAPI_ONLY_NEW(OPAPI_FLOATS_AND_BF16), kApart)
OPAPI_RULE(Xor, OPAPI_ALIKE(OPAPI_SHORTS), kTolerated, {1, 1})
OPAPI_RULE(Power, OPAPI_OLD_AND_NEW(OPAPI_FLOATS ", int32_t", OPAPI_ALL_MIDDLE ", " OPAPI_BYTES), kTolerated, {4, 7})
OPAPI_RULE(ClampMax, OPAPI_OF_FLOATS, kApart)
OPAPI_RULE(ClampMin, OPAPI_OF_FLOATS, kApart)
OPAPI_NAMED_RULE(PreciseAxpy, "Axpy with temporary space", OPAPI_ALIKE(OPAPI_FLOATS ", half to float"), kApart, {0, 4})
OPAPI_RULE(Sigmoid, OPAPI_OF_FLOATS, kTolerated, {1, 1})
OPAPI_RULE(Silu, OPAPI_OF_FLOATS, kApart)
OPAPI_RULE(Swish, OPAPI_OF_FLOATS, kApart)
OPAPI_RULE(Gelu, OPAPI_OF_FLOATS, kInPlace, {2, 2})
OPAPI_RULE(FasterGelu, OPAPI_OF_FLOATS, kInPlace, {1, 1})
OPAPI_RULE(FasterGeluV2, OPAPI_OF_FLOATS, kInPlace, {2, 2})
OPAPI_RULE(GeGLU, OPAPI_OF_FLOATS, kApart, {0, 4})
OPAPI_RULE(ReGlu, OPAPI_FLOATS, OPAPI_FLOATS_AND_BF16, OPAPI_FLOATS_AND_BF16, kApart, {0, 6})
OPAPI_RULE(SwiGLU, OPAPI_OF_FLOATS, kApart, {0, 6})
OPAPI_RULE(Arange, OPAPI_OLD_AND_NEW(OPAPI_NUMBERS, OPAPI_NUMBERS ", int64_t"), Overlap::kAny)

// The library's calls on rows.
OPAPI_RULE(SoftMax, OPAPI_OF_FLOATS, kInPlace, {1, 2})
OPAPI_RULE(LogSoftMax, OPAPI_OF_FLOATS, kApart, {1, 2})
OPAPI_RULE(SimpleSoftMax, OPAPI_OF_FLOATS, kInPlace)
OPAPI_RULE(SoftmaxFlashV2, OPAPI_OF_FLOATS, kInPlace, {0, 2})
OPAPI_RULE(SoftmaxFlashV3, OPAPI_NOT_ON_310P("half", "half"), kInPlace, {0, 4})
OPAPI_RULE(SoftmaxGrad, OPAPI_OF_FLOATS, kInPlace, {1, 6})
OPAPI_RULE(SoftmaxGradFront, OPAPI_OF_FLOATS, kInPlace, {1, 6})
OPAPI_RULE(AdjustSoftMaxRes, OPAPI_ALIKE(OPAPI_LATE OPAPI_FLOATS), kInPlace)
OPAPI_RULE(LayerNorm, OPAPI_NORM_TYPES, kInPlace, {2, 4})
OPAPI_RULE(Normalize, OPAPI_NORM_TYPES, kInPlace, {2, 4})
OPAPI_RULE(DeepNorm, OPAPI_OF_FLOATS, kInPlace, {3, 6})
OPAPI_RULE(RmsNorm, OPAPI_OF_FLOATS, kInPlace, {1, 4})
OPAPI_RULE(BatchNorm, OPAPI_OF_FLOATS, kInPlace, {2, 4})
OPAPI_RULE(GroupNorm, OPAPI_NOT_ON_310P(OPAPI_FLOATS, OPAPI_FLOATS), kInPlace, {3, 6})
OPAPI_RULE(LayerNormGrad, OPAPI_OF_FLOATS, kInPlace, {5, 9})
OPAPI_RULE(LayerNormGradBeta, OPAPI_OF_FLOATS, kInPlace, {2, 8})
OPAPI_RULE(WelfordUpdate, OPAPI_NORM_TYPES, kApart)
OPAPI_RULE(WelfordFinalize, OPAPI_ALIKE("float"), kTolerated, {}, kSources)
OPAPI_RULE(Sum, OPAPI_OF_FLOATS, kTolerated, {}, kSources)
OPAPI_RULE(Mean, OPAPI_OF_FLOATS, kTolerated, {}, kSources)
OPAPI_RULE(CumSum, OPAPI_ALIKE(OPAPI_LATE OPAPI_FLOATS), kInPlace)
OPAPI_RULE(TopK, OPAPI_OLD_AND_NEW(OPAPI_FLOATS, OPAPI_ALL_MIDDLE ", " OPAPI_BYTES ", " OPAPI_LONGS), kApart)
OPAPI_NAMED_RULE(AxisReduceSum, "ReduceSum along an axis",
                 OPAPI_NOT_ON_310P("float", "float, int32_t, uint32_t, " OPAPI_LONGS), kTolerated, {}, kSources)
OPAPI_NAMED_RULE(AxisReduceMax, "ReduceMax along an axis",
                 OPAPI_NOT_ON_310P(OPAPI_FLOATS, OPAPI_WIDTHS_8_64), kTolerated, {}, kSources)
OPAPI_NAMED_RULE(AxisReduceMin, "ReduceMin along an axis",
                 OPAPI_NOT_ON_310P(OPAPI_FLOATS, OPAPI_WIDTHS_8_64), kTolerated, {}, kSources)
OPAPI_RULE(ReduceMean, OPAPI_NOT_ON_310P(OPAPI_FLOATS, "float"), kTolerated, {}, kSources)
OPAPI_RULE(ReduceProd, OPAPI_NOT_ON_310P("float", "float"), kApart, {}, kSources)
OPAPI_RULE(ReduceAny, OPAPI_NOT_ON_310P("float, uint8_t", "float, uint8_t"), kApart, {}, kSources)
OPAPI_RULE(ReduceAll, OPAPI_NOT_ON_310P("float, uint8_t", "float, uint8_t"), kApart, {}, kSources)
OPAPI_RULE(SelectWithBytesMask, OPAPI_ALIKE(OPAPI_LATE OPAPI_FLOATS), kInPlace)
OPAPI_RULE(DropOut, OPAPI_NORM_TYPES, kInPlace)
OPAPI_RULE(AscendQuant, OPAPI_OLD_AND_NEW(OPAPI_LATE "half to int8_t, float to int8_t",
                                          "half to int8_t, bfloat16_t to int8_t, float to int8_t"), kInPlace)
OPAPI_RULE(AscendDequant, OPAPI_LATE "int32_t to half, int32_t to float",
           OPAPI_LATE "int32_t to half, int32_t to bfloat16_t, int32_t to float",
           "int32_t to half, int32_t to bfloat16_t, int32_t to float", kTolerated)
OPAPI_RULE(AscendAntiQuant, OPAPI_LATE "int8_t to half",
           OPAPI_LATE "int8_t to half, int8_t to bfloat16_t, int4b_t to half, int4b_t to bfloat16_t",
           OPAPI_LATE "int8_t to half, int8_t to bfloat16_t, int8_t to float, int4b_t to half, int4b_t to bfloat16_t",
           kApart)
OPAPI_RULE(Broadcast, OPAPI_OLD_AND_NEW(OPAPI_LATE OPAPI_WIDTHS_8_32, OPAPI_WIDTHS_8_64), kTolerated, {},
           Alignment::kResults)
OPAPI_RULE(Pad, OPAPI_ALIKE(OPAPI_LATE OPAPI_WIDTHS_16_32), kInPlace)
OPAPI_RULE(UnPad, OPAPI_ALIKE(OPAPI_LATE OPAPI_WIDTHS_16_32), kInPlace)
OPAPI_NAMED_RULE(ConfusionTranspose, "Transpose with a tiling", OPAPI_ALIKE(OPAPI_LATE OPAPI_WIDTHS_8_32), kInPlace)
OPAPI_RULE(TransData, OPAPI_NOT_ON_310P("16-bit types", "16-bit types"), kApart)

// clang-format on

}  // namespace opapi::aicore::rule
