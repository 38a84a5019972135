.PHONY: paper bench-linear simulate-linear

paper: build ## Rerun the paper's studies into out/, in a few minutes
	for study in allocation coverage information regret; do bin/allocator study $$study || exit; done

bench-linear: ## Measure a recompute of the largest linear experiment
	go test ./internal/analysis/curve -run '^$$' -bench LinearRecompute

simulate-linear: ## Count a linear experiment's false alarms on clean and noisy days
	go test ./internal/analysis/curve -run LinearDays -v -count 1 -linear-runs 300
