-- One row per dialogue of the pool. Intervals count clusters: equal dialogues share one, and so do
-- the utterances of one conversation and the dialogues with one value of `cluster_by`.
SELECT sample_id, cluster FROM raw.clusters
