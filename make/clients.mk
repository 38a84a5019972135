.PHONY: fuzz-clients

fuzz-clients: ## Fuzz the reader of Segment's messages and the guard on exported text
	go test ./internal/clients/segment -run '^$$' -fuzz FuzzRead -fuzztime 1000000x -fuzzminimizetime 100x
	go test ./internal/formats/csvexport -run '^$$' -fuzz FuzzText -fuzztime 1000000x -fuzzminimizetime 100x
