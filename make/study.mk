.PHONY: study study-standard study-prices study-segments study-varied bench-decide

# Each part runs even when an earlier one misses a target.
study: ## Simulate goals, segments and prices against their rivals and targets; UPWORTHY=file adds real headline tests
	@$(MAKE) --no-print-directory --keep-going study-standard study-segments study-prices

study-standard: build ## The part of the study on goals and verdicts, in about half an hour of CPU
	bin/allocator simulate --suite standard --runs $(or $(RUNS),1000) $(if $(UPWORTHY),--upworthy '$(UPWORTHY)')

study-segments: build ## The part of the study on segments and personalize
	bin/allocator simulate --suite segments --runs $(or $(RUNS),1000)

study-varied: build ## Compare regret and coverage with 2 and 10 arms, rates of 0.5% and 50%, and 5,000 units
	bin/allocator simulate --suite varied --runs $(or $(RUNS),400)

study-prices: build ## Simulate price tests, as curves and as named arms; study runs this too
	bin/allocator simulate --suite prices --runs $(or $(RUNS),100)

bench-decide: ## Measure the policy and the report for 5 and 50 arms, for 50 after a year, for 5 attributes of 20 values, and for one more event
	go test ./internal/analysis -run '^$$' -bench 'Decide(AfterAYear)?$$'
	go test ./internal/worker -run '^$$' -bench 'DecideBySegment|OneMoreEvent'
