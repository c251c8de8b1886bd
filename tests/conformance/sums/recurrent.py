from tests.conformance.hard_data import sums

sums(
    """
    LSTM LstmBackward GRU GRUBackward
    ThnnFusedLstmCell ThnnFusedLstmCellBackward ThnnFusedGruCell ThnnFusedGruCellBackward
    """,
    deep="Their long sums are those of Matmul and ReduceSum.",
    terms="",
)
