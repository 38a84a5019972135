.PHONY: faults

faults: test-tools ## Break the real programs and their servers under full load, and check that nothing is lost
	go test ./test/system -count 1 -timeout 40m -v -run Fault -long
