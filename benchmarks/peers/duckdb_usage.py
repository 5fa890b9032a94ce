"""Sum a folder of Reasonix's usage files by model in DuckDB. With --infer it must find the columns and their types."""

import json
import sys

import duckdb

COUNTERS = ("prompt", "completion", "total", "cache_hit", "reasoning")
FOLDER = sys.argv[1].replace("'", "''")
# The app writes local times with their offset, which a plain TIMESTAMP would drop.
COLUMNS = f""", format = 'newline_delimited', columns = {{
    ts: 'TIMESTAMPTZ', model: 'VARCHAR', turn: 'BOOLEAN', requests: 'BIGINT', billing_mode: 'VARCHAR',
    cost_amount: 'DECIMAL(18, 9)', cost_currency: 'VARCHAR', cost_complete: 'BOOLEAN',
    {", ".join(f"{name}: 'BIGINT'" for name in COUNTERS)}
}}"""
QUERY = f"""
SELECT model, cost_currency, billing_mode, sum(coalesce(requests, (total > 0)::INTEGER)) AS records,
    sum(coalesce(requests, 1)) FILTER (cost_complete IS NOT true OR cost_amount IS NULL) AS unknown,
    epoch(min(ts::TIMESTAMPTZ)) AS first, epoch(max(ts::TIMESTAMPTZ)) AS last,
    {", ".join(f"sum({name}) AS {name}" for name in COUNTERS)},
    (sum(cost_amount::DECIMAL(18, 9)) * 1000000000)::BIGINT AS cost
FROM read_json('{FOLDER}/*.jsonl'{"" if "--infer" in sys.argv else COLUMNS})
WHERE turn IS NOT true GROUP BY ALL ORDER BY model
"""

result = duckdb.connect(config={"threads": 2}).sql(QUERY)
print(json.dumps([dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]))
