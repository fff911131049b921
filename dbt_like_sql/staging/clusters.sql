-- One row per dialogue of the pool. Equal dialogues share a cluster, and intervals count clusters.
SELECT sample_id, cluster FROM raw.clusters
