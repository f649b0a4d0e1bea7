#include <limits.h>
#include <stdio.h>

#include "ledger.h"

static int failures;

static void check(const char *name, bool passed) {
    printf("%s - %s\n", passed ? "ok" : "not ok", name);
    failures += !passed;
}

int main(void) {
    PGconn *db = PQconnectdb("");
    if (!ledger_create(db)) {
        fputs(PQerrorMessage(db), stderr);
        return 1;
    }
    check("a new account is empty", ledger_balance(db, "rent") == 0);
    check("a deposit is accepted", ledger_deposit(db, "rent", 250));
    check("a negative deposit is refused", !ledger_deposit(db, "rent", -1));
    check("a deposit that overflows is refused", !ledger_deposit(db, "rent", LONG_MAX));
    check("a refused deposit changes nothing", ledger_balance(db, "rent") == 250);
    PQfinish(db);
    return failures > 0;
}
