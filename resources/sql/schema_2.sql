-- That the trial's GPU was shared or throttled. Empty if it was not, or if nothing told.
ALTER TABLE trials ADD COLUMN disturbance TEXT NOT NULL DEFAULT '';
