override CFLAGS += -Wall -I$(shell pg_config --includedir)
LDLIBS = -lpq

# The tests find their database through PGHOST and PGDATABASE.
.PHONY: check
check: tests
	./tests

tests: tests.c ledger.c ledger.h
	$(CC) $(CFLAGS) -o $@ tests.c ledger.c $(LDLIBS)
