.PHONY: study-history

study-history: ## Measure the cap and the adjustment by history; ORDERS=file uses real orders, TIME names its column of times, and RATIOS=1 measures ratios
	go run ./bench/history --runs $(or $(RUNS),1000) $(if $(RATIOS),--ratios) $(if $(ORDERS),--orders '$(ORDERS)') --unit '$(or $(UNIT),customer)' --time '$(or $(TIME),time)' --value '$(or $(VALUE),amount)'
