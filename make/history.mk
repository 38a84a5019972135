.PHONY: study-history

study-history: ## Measure the cap and the adjustment by history; ORDERS=file uses real orders, and TIME names its column of times
	go run ./bench/history --runs $(or $(RUNS),1000) $(if $(ORDERS),--orders '$(ORDERS)') --unit '$(or $(UNIT),customer)' --time '$(or $(TIME),time)' --value '$(or $(VALUE),amount)'
