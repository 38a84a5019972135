.PHONY: study study-varied bench-decide

RUNS ?= 1000

study: build ## Simulate goals and rivals against the targets, in about 5 minutes; UPWORTHY=file adds real headline tests
	bin/allocator simulate --suite standard --runs $(RUNS) $(if $(UPWORTHY),--upworthy '$(UPWORTHY)')

study-varied: build ## The same with 2 and 10 arms, rates of 0.5% and 50%, and 5,000 units
	bin/allocator simulate --suite varied --runs $(RUNS)

bench-decide: ## Measure the policy and the report for 5 and 50 arms
	go test ./internal/allocation -run '^$$' -bench 'Decide$$'
