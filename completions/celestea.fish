# fish completion for celestea. Written by `make generate`; do not edit.

# Whether the line starts with these words.
function __celestea_in
    set -l words (commandline -opc)
    string match -q -- "$argv *" "$words[2..] "
end

# Whether these words, and no others, come before the cursor.
function __celestea_after
    set -l words (commandline -opc)
    test "$words[2..]" = "$argv"
end

# Whether the cursor is on one of the words FIRST to LAST, options aside. The rest are the options that take a value.
function __celestea_at -a first last
    set -l position 0
    set -l is_value
    for word in (commandline -opc)
        if test -n "$is_value"
            set is_value
        else if contains -- $word $argv[3..]
            set is_value 1
        else if not string match -qr -- '^-.' $word
            set position (math $position + 1)
        end
    end
    test $position -ge $first; and test $last = any -o $position = $last
end

function __celestea_session
    set -l words (commandline -opc)
    set -l home
    set -l previous
    for word in $words
        if test "$previous" = --home
            set home --home $word
        else if string match -q -- '--home=*' $word
            set home --home (string sub -s 8 -- $word)
        end
        set previous $word
    end
    set -l program (string replace -r '^~' $HOME -- $words[1])
    type -q $program; and $program --complete-sessions $home 2>/dev/null
end

function __celestea_rule
    printf '%s\n' syntax schema link state security legacy syntax/attachment-hash syntax/bad-commit syntax/bad-content syntax/bad-content-index syntax/bad-frame syntax/bad-line syntax/bom syntax/damaged-ledger-archive syntax/empty syntax/env-dropped syntax/false-tail syntax/glued-records syntax/invalid-utf-8 syntax/log-hole syntax/lone-surrogate syntax/malformed syntax/mcp-reference syntax/no-final-newline syntax/torn-tail syntax/transcript-record syntax/unclosed-template-variable syntax/unreadable syntax/utf-16 syntax/windows-path syntax/zeroed schema/call-arguments schema/duplicate-mcp-server schema/invalid schema/key-case schema/retired-provider schema/template-too-long schema/unknown-choice schema/unknown-key schema/unknown-value link/dangling-active-session link/dangling-bridge-session link/dangling-default-model link/dangling-prompt link/dangling-session-model link/divergent-pair link/duplicate-chat link/duplicate-memory-id link/duplicate-model-id link/duplicate-provider-id link/duplicate-worker-id link/duplicate-workspace link/empty-model-id link/empty-section-id link/empty-workspace-path link/event-gap link/event-order link/hidden-session link/idle-default-flag link/ignored-global-prompt link/invalid-registry link/ledger-cost link/log-sequence link/log-without-transcript link/lost-turns link/mcp-unavailable link/misfiled-record link/missing-active-runtime link/missing-attachment link/missing-folder link/missing-import-target link/missing-parent link/missing-session link/missing-session-state link/missing-session-store link/missing-workspace-root link/no-workspaces link/orphan-result link/other-home link/provider-url link/repeated-call-id link/repeated-import link/repeated-message-id link/segment-gap link/shadowed-prompts link/shared-bridge-session link/transcript-workspace link/turn-order link/turn-total link/unanswered-call link/unknown-channel link/unknown-default-model link/unknown-preset link/unknown-template-variable link/unlisted-session link/unpriced-model link/unregistered-workspace link/void-sidecar link/wrong-workspace state/cache-charged-twice state/conflict-copy state/damaged-journal state/degraded-log state/entry-vanished state/failed-import state/home-vanished state/ignored-event-log state/lagged-stream state/leftover-registry-operation state/leftover-reservation state/leftover-script state/lost-registry state/lost-version-check state/missing-file state/missing-log state/missing-token-counter state/not-checked state/open-turn state/prompt-cut state/recovery-copy state/recovery-unique-turns state/replay-limit state/rows-vanished state/session-open state/session-shrunk state/session-vanished state/stale-worker state/superseded-session state/temp-file state/unfinished-compaction state/unfinished-operation state/unlisted-conversation security/key-in-log security/open-mode legacy/bindings legacy/config-v1 legacy/default-targets legacy/flat-layout legacy/mixed-runtime legacy/not-in-v5 legacy/retired-field legacy/session-layout legacy/session-without-id legacy/ui-names legacy/workspaces-v1
end

function __celestea_file_id
    printf '%s\n' celestea.workspaces celestea.providers celestea.prompts celestea.workspace-prompts celestea.session-log celestea.session-segment celestea.precompact celestea.session-meta celestea.checkpoint celestea.grants celestea.session-permission celestea.session-tools celestea.goal celestea.compression celestea.memory-extraction celestea.repetitions celestea.attachment celestea.usage-ledger celestea.pricing celestea.fallbacks celestea.mcp celestea.permissions celestea.plugins celestea.display-plugins celestea.recovery-audit celestea.grants-audit celestea.fallbacks-audit celestea.memory-log celestea.worker-registry celestea.legacy-worker-registry celestea.auth-secret celestea.run-code celestea.event-stream reasonix.config reasonix.usage reasonix.project-config reasonix.credentials reasonix.old-credentials reasonix.other-config reasonix.projects reasonix.tabs reasonix.registry reasonix.migration-ledger reasonix.migration-map reasonix.session-manifest reasonix.session-header reasonix.frame-log reasonix.v3-log reasonix.event-log reasonix.transcript-journal reasonix.transcript reasonix.transcript-meta reasonix.transcript-goal reasonix.transcript-context codelark.config codelark.session-config codelark.channel-config codelark.version-check codelark.sessions codelark.chats codelark.messages codelark.message-log codelark.permissions codelark.offsets codelark.dedup codelark.audit codelark.audit-array codelark.recovery-log codelark.auto-tasks codelark.bindings codelark.ui-names codelark.default-targets codelark.config-v1 codelark.config-env codelark.config-archive codelark.config-backup codelark.data-backup codelark.config-ledger codelark.lark-cli-config
end

function __celestea_app
    printf '%s\n' celestea reasonix codelark
end

complete -c celestea -c celestea-cli -f

complete -c celestea -c celestea-cli -n '__celestea_after' -a doctor -d 'Check the apps\' files for damage, and repair it with --fix'
complete -c celestea -c celestea-cli -n '__celestea_after' -a explain -d 'Explain one of doctor\'s rules, or list them all'
complete -c celestea -c celestea-cli -n '__celestea_after' -a paths -d 'Show where each app keeps its files, and why'
complete -c celestea -c celestea-cli -n '__celestea_after' -a demo -d 'Try celestea on made-up, damaged data of all three apps'
complete -c celestea -c celestea-cli -n '__celestea_after' -a sessions -d 'List, read, search, export and restore conversations'
complete -c celestea -c celestea-cli -n '__celestea_after' -a backup -d 'Keep copies of the apps\' data to restore from'
complete -c celestea -c celestea-cli -n '__celestea_after' -a history -d 'List the changes that celestea has made, or forget old ones'
complete -c celestea -c celestea-cli -n '__celestea_after' -a undo -d 'Put files back exactly as they were before a change'
complete -c celestea -c celestea-cli -n '__celestea_after' -a ledger -d 'Add up tokens and costs, and keep their records'
complete -c celestea -c celestea-cli -n '__celestea_after' -a du -d 'Show what fills the disk, and how much could be freed'
complete -c celestea -c celestea-cli -n '__celestea_after' -a clean -d 'Remove old trash, redundant copies and spare caches'
complete -c celestea -c celestea-cli -n '__celestea_after' -a registry -d 'List Celestea\'s workers, and clear out the dead ones'
complete -c celestea -c celestea-cli -n '__celestea_after' -a migrate -d 'Bring data from older releases up to date'
complete -c celestea -c celestea-cli -n '__celestea_after' -a workspaces -d 'List workspaces, and follow a project that has moved'
complete -c celestea -c celestea-cli -n '__celestea_after' -a providers -d 'List and change Celestea\'s model providers'
complete -c celestea -c celestea-cli -n '__celestea_after' -a prompts -d 'See how Celestea\'s system prompt is put together'
complete -c celestea -c celestea-cli -n '__celestea_after' -a secrets -d 'Remove leaked keys from the apps\' data'
complete -c celestea -c celestea-cli -n '__celestea_after' -a edit -d 'Change a file with an editor or a program, with checks and undo'
complete -c celestea -c celestea-cli -n '__celestea_after' -s V -l version -d 'Show the version and exit.'
complete -c celestea -c celestea-cli -n '__celestea_after' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l fix -d 'Apply the safe fixes, then report what remains.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l unsafe -d 'With --fix: also the fixes that choose for you.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l from -r -f -a '(__fish_complete_directories)' -d 'A copy of the home to take settings from.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l select -r -f -a '(__celestea_rule)' -d 'Only this rule or group. Repeatable.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l ignore -r -f -a '(__celestea_rule)' -d 'Not this rule or group. Repeatable.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l fail-on -r -f -a 'note warning error' -d 'Exit 1 from this up: note, warning or error.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l baseline -r -F -d 'Report only what is new, or lost, since this baseline.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l update-baseline -d 'With --baseline: accept the current findings and losses.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l jobs -r -f -d 'Use at most this many processes.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -s v -l verbose -d 'Do not fold repeated findings.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l force -d 'Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l as -r -f -a '(__celestea_file_id)' -d 'The kind of the files given, as `celestea paths` lists.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l manifest -r -F -d 'Work on the apps that this manifest describes instead.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l format -r -f -a 'table json prometheus' -d 'table, json or prometheus.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor' -s h -l help -d 'Show the help and exit.'
complete -c celestea -c celestea-cli -n '__celestea_in doctor; and __celestea_at 2 any --from --select --ignore --fail-on --baseline --jobs --as --manifest --home --data-dir --app --format' -F

complete -c celestea -c celestea-cli -n '__celestea_in explain' -l format -r -f -a 'table json csv markdown' -d 'table, json, csv or markdown.'
complete -c celestea -c celestea-cli -n '__celestea_in explain' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in explain' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in explain' -s h -l help -d 'Show the help and exit.'
complete -c celestea -c celestea-cli -n '__celestea_in explain; and __celestea_at 2 2 --format' -f -a '(__celestea_rule)'

complete -c celestea -c celestea-cli -n '__celestea_in paths' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in paths' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in paths' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in paths' -l format -r -f -a 'table json csv markdown' -d 'table, json, csv or markdown.'
complete -c celestea -c celestea-cli -n '__celestea_in paths' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in paths' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in paths' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in demo' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in demo' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in demo' -s h -l help -d 'Show the help and exit.'
complete -c celestea -c celestea-cli -n '__celestea_in demo; and __celestea_at 2 2' -f -a '(__fish_complete_directories)'

complete -c celestea -c celestea-cli -n '__celestea_after sessions' -a ls -d 'List sessions, newest first, from everywhere that they are kept'
complete -c celestea -c celestea-cli -n '__celestea_after sessions' -a show -d 'Read a conversation, also a damaged or hidden one'
complete -c celestea -c celestea-cli -n '__celestea_after sessions' -a search -d 'Find text in every session, even those that the app does not show'
complete -c celestea -c celestea-cli -n '__celestea_after sessions' -a export -d 'Write sessions as Markdown, HTML or JSON, with secrets masked'
complete -c celestea -c celestea-cli -n '__celestea_after sessions' -a rescue -d 'Copy all that is readable of a session into a new, healthy one'
complete -c celestea -c celestea-cli -n '__celestea_after sessions' -a restore -d 'Bring back lost turns and sessions, and keep the newer work'
complete -c celestea -c celestea-cli -n '__celestea_after sessions' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -s a -l all -d 'Add archived, trashed and hidden sessions.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -l sort -r -f -a 'updated size id title workspace model' -d 'updated (newest first), size (largest first), id, title, workspace or model.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -s r -l reverse -d 'Turn the order round.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -s n -l limit -r -f -d 'List only the first N.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -l verify -d 'Read every log again, even an unchanged one.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -s l -l long -d 'Add the mode, the prompt and which session is active.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -l workspace -r -f -d 'Only this workspace, by name or by path.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -l model -r -f -d 'Only sessions whose model\'s name holds this.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -l since -r -f -d 'Last written on or after this: 2026-09-20, 7d.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -l until -r -f -d 'Last written on or before this.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -l tz -r -f -d 'The time zone of dates; by default the local one.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -l project -r -f -a '(__fish_complete_directories)' -d 'The root of a Reasonix project that none of its files names. May be repeated.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -l format -r -f -a 'table json csv markdown' -d 'table, json, csv or markdown.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions ls' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in sessions show' -l view -r -f -a 'studio model' -d 'studio for what the app shows, or model for what it sends to the model.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions show' -l last -r -f -d 'Only the last N messages.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions show' -l full -d 'Unfold tool calls, results, reasoning and injected text.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions show' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions show' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions show' -l project -r -f -a '(__fish_complete_directories)' -d 'The root of a Reasonix project that none of its files names. May be repeated.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions show' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions show' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions show' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions show' -s h -l help -d 'Show the help and exit.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions show; and __celestea_at 3 3 --view --last --home --data-dir --project --app' -f -a '(__celestea_session)'

complete -c celestea -c celestea-cli -n '__celestea_in sessions search' -s E -l regex -d 'Read TEXT as a Python regular expression.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions search' -s s -l case-sensitive -d 'Tell upper from lower case.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions search' -s n -l limit -r -f -d 'Show at most N matches, or all for 0. By default 40, 5 to a session; with --json, all.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions search' -l workspace -r -f -d 'Only this workspace, by name or by path.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions search' -l model -r -f -d 'Only sessions whose model\'s name holds this.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions search' -l since -r -f -d 'Last written on or after this: 2026-09-20, 7d.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions search' -l until -r -f -d 'Last written on or before this.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions search' -l tz -r -f -d 'The time zone of dates; by default the local one.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions search' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions search' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions search' -l project -r -f -a '(__fish_complete_directories)' -d 'The root of a Reasonix project that none of its files names. May be repeated.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions search' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions search' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions search' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions search' -s h -l help -d 'Show the help and exit.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions search; and __celestea_at 3 3 -n --limit --workspace --model --since --until --tz --home --data-dir --project --app' -f

complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -s a -l all -d 'Every session, hidden and trashed ones too.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -l format -r -f -a 'markdown html json' -d 'markdown, html or json. By default what PATH ends in, else markdown.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -s o -l output -r -F -d 'Write to this file, or into this folder, one file a session.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -l no-redact -d 'Leave keys and tokens unmasked.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -l no-tools -d 'Leave out tool calls and their results.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -l turns -r -f -d 'Only these turns, counted from 1: 3-7, 3- or 3.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -l workspace -r -f -d 'Only this workspace, by name or by path.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -l model -r -f -d 'Only sessions whose model\'s name holds this.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -l since -r -f -d 'Last written on or after this: 2026-09-20, 7d.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -l until -r -f -d 'Last written on or before this.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -l tz -r -f -d 'The time zone of dates; by default the local one.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -l project -r -f -a '(__fish_complete_directories)' -d 'The root of a Reasonix project that none of its files names. May be repeated.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export' -s h -l help -d 'Show the help and exit.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions export; and __celestea_at 3 any --format -o --output --turns --workspace --model --since --until --tz --home --data-dir --project --app' -f -a '(__celestea_session)'

complete -c celestea -c celestea-cli -n '__celestea_in sessions rescue' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions rescue' -l force -d 'Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions rescue' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions rescue' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions rescue' -l project -r -f -a '(__fish_complete_directories)' -d 'The root of a Reasonix project that none of its files names. May be repeated.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions rescue' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions rescue' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions rescue' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions rescue' -s h -l help -d 'Show the help and exit.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions rescue; and __celestea_at 3 3 --home --data-dir --project --app' -f -a '(__celestea_session)'

complete -c celestea -c celestea-cli -n '__celestea_in sessions restore' -s a -l all -d 'All that was lost, but nothing that you trashed, deleted or compacted.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions restore' -l from -r -f -a '(__fish_complete_directories)' -d 'Look only in this copy of a home, which is never changed.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions restore' -l as-new -d 'Leave the session as it is, and write a new one.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions restore' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions restore' -l force -d 'Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions restore' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions restore' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions restore' -l project -r -f -a '(__fish_complete_directories)' -d 'The root of a Reasonix project that none of its files names. May be repeated.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions restore' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions restore' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions restore' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions restore' -s h -l help -d 'Show the help and exit.'
complete -c celestea -c celestea-cli -n '__celestea_in sessions restore; and __celestea_at 3 any --from --home --data-dir --project --app' -f -a '(__celestea_session)'

complete -c celestea -c celestea-cli -n '__celestea_after backup' -a create -d 'Back up each app\'s data, and thin out older backups'
complete -c celestea -c celestea-cli -n '__celestea_after backup' -a ls -d 'List the backups'
complete -c celestea -c celestea-cli -n '__celestea_after backup' -a prune -d 'Remove old backups, and say what is lost with them'
complete -c celestea -c celestea-cli -n '__celestea_after backup' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in backup create' -l to -r -f -a '(__fish_complete_directories)' -d 'A folder for backups besides our own.'
complete -c celestea -c celestea-cli -n '__celestea_in backup create' -s n -l dry-run -d 'Say what would be done, and write nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in backup create' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in backup create' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in backup create' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in backup create' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in backup create' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in backup create' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in backup ls' -l to -r -f -a '(__fish_complete_directories)' -d 'A folder for backups besides our own.'
complete -c celestea -c celestea-cli -n '__celestea_in backup ls' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in backup ls' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in backup ls' -l format -r -f -a 'table json csv markdown' -d 'table, json, csv or markdown.'
complete -c celestea -c celestea-cli -n '__celestea_in backup ls' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in backup ls' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in backup ls' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in backup prune' -l older-than -r -f -d 'Remove those older than this, such as 90d.'
complete -c celestea -c celestea-cli -n '__celestea_in backup prune' -l to -r -f -a '(__fish_complete_directories)' -d 'A folder for backups besides our own.'
complete -c celestea -c celestea-cli -n '__celestea_in backup prune' -s n -l dry-run -d 'Say what would be done, and write nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in backup prune' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in backup prune' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in backup prune' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in backup prune' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in backup prune' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in history' -l prune -r -f -d 'Delete operations older than this, such as 90d, with their originals.'
complete -c celestea -c celestea-cli -n '__celestea_in history' -l abandon -d 'Stop trying to take an interrupted operation back, and keep its originals.'
complete -c celestea -c celestea-cli -n '__celestea_in history' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in history' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in history' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in history' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in history' -l format -r -f -a 'table json csv markdown' -d 'table, json, csv or markdown.'
complete -c celestea -c celestea-cli -n '__celestea_in history' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in history' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in history' -s h -l help -d 'Show the help and exit.'
complete -c celestea -c celestea-cli -n '__celestea_in history; and __celestea_at 2 2 --prune --home --data-dir --app --format' -f

complete -c celestea -c celestea-cli -n '__celestea_in undo' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in undo' -l force -d 'Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.'
complete -c celestea -c celestea-cli -n '__celestea_in undo' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in undo' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in undo' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in undo' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in undo' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in undo' -s h -l help -d 'Show the help and exit.'
complete -c celestea -c celestea-cli -n '__celestea_in undo; and __celestea_at 2 2 --home --data-dir --app' -f

complete -c celestea -c celestea-cli -n '__celestea_after ledger' -a sum -d 'Sum tokens and costs by day, model, session and more'
complete -c celestea -c celestea-cli -n '__celestea_after ledger' -a archive -d 'Save Celestea\'s usage records before the app overwrites them'
complete -c celestea -c celestea-cli -n '__celestea_after ledger' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l by -r -f -d 'Group by day (the default), week, month, model, provider, host, workspace, session, turn, kind, status, error, outcome, app or home, or by several joined with commas.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l tz -r -f -d 'The zone of dates, such as UTC or Asia/Shanghai. Default: local.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l budget -r -f -d 'Exit 1 if the cost is above this, such as 10 or 10USD. May be repeated.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l estimate -r -f -d 'Also price Celestea\'s unpriced calls, apart, by this table. Default: the home\'s pricing.json.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l since -r -f -d 'From this date on, such as 2026-09-20, today, \'last month\' or 7d.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l until -r -f -d 'To the end of this date.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l session -r -f -d 'Only this session, or those that start so.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l workspace -r -f -d 'Only this workspace.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l model -r -f -d 'Only this model.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l provider -r -f -d 'Only this provider.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l kind -r -f -d 'Only these kinds, such as ok,error or subagent.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l format -r -f -a 'table json csv markdown prometheus' -d 'table, json, csv, markdown or prometheus.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum' -s h -l help -d 'Show the help and exit.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger sum; and __celestea_at 3 any --by --tz --budget --estimate --since --until --session --workspace --model --provider --kind --home --data-dir --app --format' -F

complete -c celestea -c celestea-cli -n '__celestea_in ledger archive' -s n -l dry-run -d 'Say what would be copied, and write nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger archive' -l repair -d 'If the archive is damaged, go on with its sound rows.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger archive' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger archive' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger archive' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger archive' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger archive' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in ledger archive' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in du' -l older-than -r -f -d 'Trash may go once it has been in the trash for this long.'
complete -c celestea -c celestea-cli -n '__celestea_in du' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in du' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in du' -l project -r -f -a '(__fish_complete_directories)' -d 'The root of a Reasonix project that none of its files names. May be repeated.'
complete -c celestea -c celestea-cli -n '__celestea_in du' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in du' -l format -r -f -a 'table json csv markdown' -d 'table, json, csv or markdown.'
complete -c celestea -c celestea-cli -n '__celestea_in du' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in du' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in du' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in clean' -l older-than -r -f -d 'Trash may go once it has been in the trash for this long.'
complete -c celestea -c celestea-cli -n '__celestea_in clean' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in clean' -l force -d 'Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.'
complete -c celestea -c celestea-cli -n '__celestea_in clean' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in clean' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in clean' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in clean' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in clean' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in clean' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_after registry' -a ls -d 'List workers, and whether each one\'s process still runs'
complete -c celestea -c celestea-cli -n '__celestea_after registry' -a gc -d 'End workers whose process is gone, and remove old rows'
complete -c celestea -c celestea-cli -n '__celestea_after registry' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in registry ls' -l status -r -f -d 'Only running, done, failed or stopped workers, or live, stale or unknown ones. May be repeated.'
complete -c celestea -c celestea-cli -n '__celestea_in registry ls' -l legacy -d 'Use the table that older releases kept in the temp folder.'
complete -c celestea -c celestea-cli -n '__celestea_in registry ls' -l file -r -F -d 'Use this table.'
complete -c celestea -c celestea-cli -n '__celestea_in registry ls' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in registry ls' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in registry ls' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in registry ls' -l format -r -f -a 'table json csv markdown' -d 'table, json, csv or markdown.'
complete -c celestea -c celestea-cli -n '__celestea_in registry ls' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in registry ls' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in registry ls' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in registry gc' -l older-than -r -f -d 'Remove rows that ended longer ago than this, such as 12h or 2w.'
complete -c celestea -c celestea-cli -n '__celestea_in registry gc' -l legacy -d 'Use the table that older releases kept in the temp folder.'
complete -c celestea -c celestea-cli -n '__celestea_in registry gc' -l file -r -F -d 'Use this table.'
complete -c celestea -c celestea-cli -n '__celestea_in registry gc' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in registry gc' -l force -d 'Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.'
complete -c celestea -c celestea-cli -n '__celestea_in registry gc' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in registry gc' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in registry gc' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in registry gc' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in registry gc' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in registry gc' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_after migrate' -a ls -d 'Say which migrations apply here, and why'
complete -c celestea -c celestea-cli -n '__celestea_after migrate' -a v4-to-v5 -d 'Import Reasonix\'s older sessions into the Desktop app\'s v5 store'
complete -c celestea -c celestea-cli -n '__celestea_after migrate' -a workspaces-v1-to-v2 -d 'Convert Celestea\'s workspaces.json from version 1 to 2'
complete -c celestea -c celestea-cli -n '__celestea_after migrate' -a session-layout -d 'Move Celestea\'s sessions from the projects to its home'
complete -c celestea -c celestea-cli -n '__celestea_after migrate' -a codelark -d 'Bring an older CodeLark\'s chats, sessions and settings up to date'
complete -c celestea -c celestea-cli -n '__celestea_after migrate' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in migrate ls' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate ls' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate ls' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate ls' -l format -r -f -a 'table json csv markdown' -d 'table, json, csv or markdown.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate ls' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate ls' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate ls' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in migrate v4-to-v5' -l only -r -F -d 'Only the sessions at or below this path. Repeatable.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate v4-to-v5' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate v4-to-v5' -l force -d 'Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate v4-to-v5' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate v4-to-v5' -l project -r -f -a '(__fish_complete_directories)' -d 'The root of a Reasonix project that none of its files names. May be repeated.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate v4-to-v5' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate v4-to-v5' -l format -r -f -a 'table json csv markdown' -d 'table, json, csv or markdown.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate v4-to-v5' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate v4-to-v5' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate v4-to-v5' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in migrate workspaces-v1-to-v2' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate workspaces-v1-to-v2' -l force -d 'Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate workspaces-v1-to-v2' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate workspaces-v1-to-v2' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate workspaces-v1-to-v2' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate workspaces-v1-to-v2' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate workspaces-v1-to-v2' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate workspaces-v1-to-v2' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in migrate session-layout' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate session-layout' -l force -d 'Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate session-layout' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate session-layout' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate session-layout' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate session-layout' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate session-layout' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate session-layout' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in migrate codelark' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate codelark' -l force -d 'Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate codelark' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate codelark' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate codelark' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate codelark' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate codelark' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in migrate codelark' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_after workspaces' -a ls -d 'List workspaces, with their session counts and disk use'
complete -c celestea -c celestea-cli -n '__celestea_after workspaces' -a relink -d 'Follow a project that was moved or renamed'
complete -c celestea -c celestea-cli -n '__celestea_after workspaces' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in workspaces ls' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in workspaces ls' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in workspaces ls' -l project -r -f -a '(__fish_complete_directories)' -d 'The root of a Reasonix project that none of its files names. May be repeated.'
complete -c celestea -c celestea-cli -n '__celestea_in workspaces ls' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in workspaces ls' -l format -r -f -a 'table json csv markdown' -d 'table, json, csv or markdown.'
complete -c celestea -c celestea-cli -n '__celestea_in workspaces ls' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in workspaces ls' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in workspaces ls' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in workspaces relink' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in workspaces relink' -l force -d 'Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.'
complete -c celestea -c celestea-cli -n '__celestea_in workspaces relink' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in workspaces relink' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in workspaces relink' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in workspaces relink' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in workspaces relink' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in workspaces relink' -s h -l help -d 'Show the help and exit.'
complete -c celestea -c celestea-cli -n '__celestea_in workspaces relink; and __celestea_at 3 3 --home --data-dir --app' -f
complete -c celestea -c celestea-cli -n '__celestea_in workspaces relink; and __celestea_at 4 4 --home --data-dir --app' -f

complete -c celestea -c celestea-cli -n '__celestea_after providers' -a ls -d 'List providers and their models, without their keys'
complete -c celestea -c celestea-cli -n '__celestea_after providers' -a set -d 'Add a provider, or change some of its fields'
complete -c celestea -c celestea-cli -n '__celestea_after providers' -a rm -d 'Remove a provider and its key'
complete -c celestea -c celestea-cli -n '__celestea_after providers' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in providers ls' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in providers ls' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in providers ls' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in providers ls' -l format -r -f -a 'table json csv markdown' -d 'table, json, csv or markdown.'
complete -c celestea -c celestea-cli -n '__celestea_in providers ls' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in providers ls' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in providers ls' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in providers set' -l name -r -f -d 'The name that the app shows.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set' -l note -r -f -d 'A note. An empty one clears it.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set' -l base-url -r -f -d 'Its address. A new provider needs one.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set' -l request-format -r -f -a 'chat_completions responses anthropic_messages' -d 'chat_completions, responses or anthropic_messages.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set' -l add-model -r -f -d 'List this model. May be repeated.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set' -l remove-model -r -f -d 'Drop this model. May be repeated.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set' -l default-model -r -f -d 'Make this model of its the default.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set' -l key-stdin -d 'Read the key from standard input, or on a terminal from a hidden prompt.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set' -l force -d 'Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set' -s h -l help -d 'Show the help and exit.'
complete -c celestea -c celestea-cli -n '__celestea_in providers set; and __celestea_at 3 3 --name --note --base-url --request-format --add-model --remove-model --default-model --home --data-dir --app' -f

complete -c celestea -c celestea-cli -n '__celestea_in providers rm' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in providers rm' -l force -d 'Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.'
complete -c celestea -c celestea-cli -n '__celestea_in providers rm' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in providers rm' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in providers rm' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in providers rm' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in providers rm' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in providers rm' -s h -l help -d 'Show the help and exit.'
complete -c celestea -c celestea-cli -n '__celestea_in providers rm; and __celestea_at 3 3 --home --data-dir --app' -f

complete -c celestea -c celestea-cli -n '__celestea_after prompts' -a show -d 'Show which prompt applies, and where each section comes from'
complete -c celestea -c celestea-cli -n '__celestea_after prompts' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in prompts show' -l workspace -r -f -d 'For this workspace, by its name or its folder.'
complete -c celestea -c celestea-cli -n '__celestea_in prompts show' -l session -r -f -a '(__celestea_session)' -d 'For this session: an id, the start of one, or a path.'
complete -c celestea -c celestea-cli -n '__celestea_in prompts show' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in prompts show' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in prompts show' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in prompts show' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in prompts show' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in prompts show' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_after secrets' -a scrub -d 'Replace leaked keys wherever they have spread'
complete -c celestea -c celestea-cli -n '__celestea_after secrets' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in secrets scrub' -l stdin -d 'Also replace each line of standard input, taken literally.'
complete -c celestea -c celestea-cli -n '__celestea_in secrets scrub' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in secrets scrub' -l force -d 'Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.'
complete -c celestea -c celestea-cli -n '__celestea_in secrets scrub' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in secrets scrub' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in secrets scrub' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in secrets scrub' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in secrets scrub' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in secrets scrub' -s h -l help -d 'Show the help and exit.'

complete -c celestea -c celestea-cli -n '__celestea_in edit' -s n -l dry-run -d 'Show the plan as a diff, and change nothing.'
complete -c celestea -c celestea-cli -n '__celestea_in edit' -l force -d 'Write although a live pid suggests that the app runs. Never overrides a held lock or an open file.'
complete -c celestea -c celestea-cli -n '__celestea_in edit' -l manifest -r -F -d 'Work on the apps that this manifest describes instead.'
complete -c celestea -c celestea-cli -n '__celestea_in edit' -l home -r -f -a '(__fish_complete_directories)' -d 'Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several.'
complete -c celestea -c celestea-cli -n '__celestea_in edit' -l data-dir -r -f -a '(__fish_complete_directories)' -d 'The folder of Celestea\'s workspaces.json, if that is not its home.'
complete -c celestea -c celestea-cli -n '__celestea_in edit' -l app -r -f -a '(__celestea_app)' -d 'Only this app\'s data.'
complete -c celestea -c celestea-cli -n '__celestea_in edit' -l json -d 'Print one JSON document.'
complete -c celestea -c celestea-cli -n '__celestea_in edit' -s q -l quiet -d 'Print nothing when all is well.'
complete -c celestea -c celestea-cli -n '__celestea_in edit' -s h -l help -d 'Show the help and exit.'
complete -c celestea -c celestea-cli -n '__celestea_in edit; and __celestea_at 2 2 --manifest --home --data-dir --app' -f
complete -c celestea -c celestea-cli -n '__celestea_in edit; and __celestea_at 3 any --manifest --home --data-dir --app' -f
