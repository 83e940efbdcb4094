# Compresses records.jsonl with the command that is given, and reports how many times smaller it became.
set -e
input=data/compressors/records.jsonl
before=$(wc -c < "$input")
after=$("$@" < "$input" | wc -c)
echo "{\"ratio\": $((before * 1000 / after))e-3}" > "$BENCHTRAIL_METRICS"
