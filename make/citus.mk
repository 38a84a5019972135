.PHONY: test-citus

test-citus: test-tools ## Run the storage, worker and API tests on the Citus cluster whose coordinator CITUS_URL names
	$(if $(CITUS_URL),,$(error Set CITUS_URL to the coordinator of a Citus cluster, as a user who may create databases and extensions))
	go test -count 1 -p 1 -timeout 60m ./internal/storage/... ./internal/worker ./internal/httpapi ./test/senders
