-- experiment.Stage in JSON, where rollout_of is set.
ALTER TABLE experiments ADD stage json;
