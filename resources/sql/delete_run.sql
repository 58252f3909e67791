-- Removes the run in temp.doomed, and whatever only it used. Graphs take their dumps and plans with them.
CREATE TEMP VIEW own_models AS SELECT id FROM models WHERE run_id IN doomed;
DELETE FROM executions WHERE plan_id IN
    (SELECT plans.id FROM plans JOIN graphs ON graphs.id = graph_id WHERE model_id IN own_models);
DELETE FROM graphs WHERE model_id IN own_models;
DELETE FROM attachments WHERE model_id IN own_models;
DROP VIEW own_models;
DELETE FROM models WHERE run_id IN doomed;
DELETE FROM outcomes WHERE run_id IN doomed;
DELETE FROM verifications WHERE run_id IN doomed;
DELETE FROM run_trials WHERE run_id IN doomed;
DELETE FROM runs WHERE id IN doomed;

-- Without this index, each deleted trial would cost a scan of run_trials.
CREATE INDEX uses_by_trial ON run_trials (trial_id);
DELETE FROM trials WHERE id NOT IN (SELECT trial_id FROM run_trials);
DROP INDEX uses_by_trial;
DELETE FROM builds WHERE identity NOT IN (SELECT iif(variant = '', identity, identity || '-' || variant) FROM kernels);
DELETE FROM setups WHERE id NOT IN
    (SELECT setup_id FROM trials UNION SELECT setup_id FROM outcomes UNION SELECT setup_id FROM executions);
DELETE FROM copy_rates WHERE device_model NOT IN (SELECT device_model FROM setups);
DROP TABLE doomed;
