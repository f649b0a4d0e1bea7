// Reads flags as kubectl does: anywhere among the words, as --name=x, --name x, -n x, -nx or -n=x.
#include "cli/arguments.h"

#include "api/problems.h"

#include <string.h>

typedef struct {
    Cli *cli;
    const TextList *arguments;
    size_t next;
    Flag *unfinished;
} Parser;

const Command *command_named(const char *name) {
    for (const Command *command = COMMANDS; command->name; command++) {
        if (text_equal(command->name, name))
            return command;
    }
    return NULL;
}

bool command_takes(const Command *command, Flag flag) {
    return ((command ? command->flags : 0) | GLOBAL_FLAGS) & FLAG_BIT(flag);
}

static const char *suggest(Cli *cli, const char *word, const TextList *names) {
    const char *help = text_format(cli->arena, "; see kubectl pawl %s%s--help",
                                   cli->command ? cli->command->name : "", cli->command ? " " : "");
    return problems_suggest(cli->arena, &(Problems){0}, word, names, help);
}

static bool is_choice(const char *choices, const char *value) {
    Span choice;
    for (Span rest = span_of(choices); span_split(&rest, '|', &choice);) {
        if (span_is(choice, value))
            return true;
    }
    return false;
}

// `value` is NULL unless it came in the same argument as the flag.
static bool set_flag(Parser *parser, Flag flag, const char *value) {
    Cli *cli = parser->cli;
    const FlagInfo *info = &FLAGS[flag];
    if (!value && info->value && parser->next == parser->arguments->count) {
        *parser->unfinished = flag;
        return cli_fail(cli, "--%s needs a value: %s", info->name, info->value);
    }
    if (!value)
        value = info->value ? parser->arguments->items[parser->next++] : "true";
    const char *choices = info->value ? info->value : "true|false";
    if ((info->has_choices || !info->value) && !is_choice(choices, value))
        return cli_fail(cli, "--%s takes %s, not \"%s\"", info->name, choices, value);
    VECTOR_PUSH(cli->arena, &cli->flags[flag], value);
    return true;
}

static bool take_long_flag(Parser *parser, const char *argument) {
    Cli *cli = parser->cli;
    size_t length = strcspn(argument, "=");
    const char *given = text_from_span(cli->arena, (Span){argument, length});
    TextList names = {0};
    for (Flag flag = 0; flag < FLAG_COUNT; flag++) {
        const char *name = text_format(cli->arena, "--%s", FLAGS[flag].name);
        if (!command_takes(cli->command, flag))
            continue;
        if (text_equal(name, given))
            return set_flag(parser, flag, argument[length] ? argument + length + 1 : NULL);
        VECTOR_PUSH(cli->arena, &names, name);
    }
    return cli_fail(cli, "unknown flag %s%s", given, suggest(cli, given, &names));
}

static bool take_letters(Parser *parser, const char *letters) {
    for (; *letters; letters++) {
        Flag flag = 0;
        while (flag < FLAG_COUNT &&
               !(FLAGS[flag].letter == *letters && command_takes(parser->cli->command, flag)))
            flag++;
        if (flag == FLAG_COUNT)
            return cli_fail(parser->cli, "unknown flag -%c%s", *letters,
                            suggest(parser->cli, "", &(TextList){0}));
        if (letters[1] == '=' || (letters[1] && FLAGS[flag].value))
            return set_flag(parser, flag, letters + 1 + (letters[1] == '='));
        if (!set_flag(parser, flag, NULL))
            return false;
    }
    return true;
}

static bool take_word(Cli *cli, const char *word) {
    if (cli->command) {
        VECTOR_PUSH(cli->arena, &cli->words, word);
        return true;
    }
    cli->command = command_named(word);
    if (cli->command)
        return true;
    TextList names = {0};
    for (const Command *command = COMMANDS; command->name; command++)
        VECTOR_PUSH(cli->arena, &names, command->name);
    return cli_fail(cli, "unknown command \"%s\"%s", word, suggest(cli, word, &names));
}

bool arguments_parse(Cli *cli, const TextList *arguments, Flag *unfinished) {
    Parser parser = {.cli = cli, .arguments = arguments, .unfinished = unfinished};
    *unfinished = FLAG_COUNT;
    bool takes_flags = true;
    bool is_sound = true;
    while (is_sound && parser.next < arguments->count) {
        const char *argument = arguments->items[parser.next++];
        if (!takes_flags || argument[0] != '-' || !argument[1])
            is_sound = take_word(cli, argument);
        else if (text_equal(argument, "--"))
            takes_flags = false;
        else if (!cli->command && text_equal(argument, "--version"))
            is_sound = take_word(cli, "version");
        else if (argument[1] == '-')
            is_sound = take_long_flag(&parser, argument);
        else
            is_sound = take_letters(&parser, argument + 1);
    }
    return is_sound;
}

bool arguments_check(Cli *cli) {
    const Command *command = cli->command;
    if (cli->words.count > command->max_words)
        return cli_fail(cli, "unexpected \"%s\"; usage: kubectl pawl %s %s",
                        cli_word(cli, command->max_words), command->name, command->usage);
    if (cli->words.count < command->min_words)
        return cli_fail(cli, "usage: kubectl pawl %s %s", command->name, command->usage);
    return true;
}
