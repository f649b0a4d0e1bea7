#include "ledger.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static bool execute(PGconn *db, const char *sql, int count, const char *const *values) {
    PGresult *result = PQexecParams(db, sql, count, NULL, values, NULL, NULL, 0);
    bool done = PQresultStatus(result) == PGRES_COMMAND_OK;
    PQclear(result);
    return done;
}

bool ledger_create(PGconn *db) {
    return execute(db, "CREATE TABLE deposits (account text, cents bigint)", 0, NULL);
}

long ledger_balance(PGconn *db, const char *account) {
    const char *sql = "SELECT coalesce(sum(cents), 0) FROM deposits WHERE account = $1";
    PGresult *result = PQexecParams(db, sql, 1, NULL, &account, NULL, NULL, 0);
    long balance = PQntuples(result) == 1 ? strtol(PQgetvalue(result, 0, 0), NULL, 10) : -1;
    PQclear(result);
    return balance;
}

bool ledger_deposit(PGconn *db, const char *account, long cents) {
    long balance = ledger_balance(db, account);
    if (balance < 0 || cents <= 0 || cents > LONG_MAX - balance) {
        return false;
    }
    char amount[24];
    snprintf(amount, sizeof amount, "%ld", cents);
    const char *values[] = {account, amount};
    return execute(db, "INSERT INTO deposits VALUES ($1, $2)", 2, values);
}
