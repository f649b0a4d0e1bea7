// From the program's arguments to its exit status.
#include "cli/dispatch.h"

#include "cli/arguments.h"
#include "io/system.h"
#include "ui/server.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

static bool dispatch(Cli *cli, const TextList *arguments) {
    Flag unfinished;
    if (!arguments_parse(cli, arguments, &unfinished))
        return false;
    if (!cli->command || cli_switch(cli, FLAG_HELP))
        return command_help(cli);
    return arguments_check(cli) && cli->command->run(cli);
}

int cli_main(int argc, char **argv) {
    // The arena is left to the exit: freeing a large file's tree is a fifth of the time to lint it.
    static Cli cli;
    cli = (Cli){.arena = arena_new(ARENA_UNLIMITED), .terminal = terminal_probe()};
    cli.io = system_new();
    bool is_asked_to_complete = argc > 1 && text_equal(argv[1], "__complete");
    cli.serves_page = argc > 2 && text_equal(argv[1], UI_COMMAND_MARK);
    cli.shown_uid = cli.serves_page ? argv[2] : NULL;
    if (cli.serves_page) // so that a followed log does not outlive a server that was killed
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    TextList arguments = {0};
    for (int i = cli.serves_page ? 3 : 1 + is_asked_to_complete; i < argc; i++)
        VECTOR_PUSH(cli.arena, &arguments, argv[i]);

    bool has_succeeded = true;
    if (is_asked_to_complete ||
        (argc > 0 && text_equal(basename(argv[0]), "kubectl_complete-pawl")))
        cli_complete(&cli, &arguments);
    else
        has_succeeded = dispatch(&cli, &arguments);
    if (!has_succeeded && cli.error.kind)
        cli_note("error: %s", cli.error.message);
    has_succeeded = has_succeeded && !output_is_broken();

    if (cli.client)
        kube_client_free(cli.client);
    system_free(cli.io);
    return has_succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
