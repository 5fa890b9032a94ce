"""Sum a usage ledger by model in DuckDB. Naming the columns spares it the search for them."""

import json
import sys

import duckdb

COUNTERS = ("prompt_tokens", "completion_tokens", "total_tokens", "cache_read", "reasoning_tokens")
PARTS = ("in", "out", "cache", "total")
PATH = sys.argv[1].replace("'", "''")
QUERY = f"""
SELECT model, price.currency AS currency, count(*) AS records,
    count(*) FILTER (
        cost IS NULL OR billed_unknown OR priced_by = 'unpriced'
        OR (kind = 'extraction' AND status = 'error' AND coalesce(usage.total_tokens, 0) = 0)
    ) AS unknown, min(ts) AS first, max(ts) AS last,
    {", ".join(f"sum(usage.{name}) AS {name}" for name in COUNTERS)},
    {", ".join(f'sum(round(cost."{part}" * 1e6)::BIGINT) AS "{part}"' for part in PARTS)}
FROM read_json('{PATH}', format = 'newline_delimited', columns = {{
    v: 'INTEGER', ts: 'DOUBLE', kind: 'VARCHAR', model: 'VARCHAR', billed_unknown: 'BOOLEAN',
    priced_by: 'VARCHAR', status: 'VARCHAR', price: 'STRUCT(currency VARCHAR)',
    usage: 'STRUCT({", ".join(f"{name} BIGINT" for name in COUNTERS)})',
    cost: 'STRUCT({", ".join(f'"{part}" DOUBLE' for part in PARTS)})'
}})
WHERE v = 1 AND kind <> 'turn_total' GROUP BY ALL ORDER BY model
"""

result = duckdb.connect(config={"threads": 2}).sql(QUERY)
print(json.dumps([dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]))
