// Accounts and their balances, in PostgreSQL.
#pragma once

#include <libpq-fe.h>
#include <stdbool.h>

bool ledger_create(PGconn *db);

// An account that has had no deposit holds 0. Gives -1 if the database fails.
long ledger_balance(PGconn *db, const char *account);

// Refuses an amount that is not positive, or that the balance cannot hold.
bool ledger_deposit(PGconn *db, const char *account, long cents);
