.PHONY: check-orders

check-orders: servers ## Send each order and refund in FILE twice, and hold the totals to the cent
	go test ./test/senders -count 1 -v -run ToTheCent -orders $(abspath $(FILE))
