# bash completion for celestea. Written by `make generate`; do not edit.

# Sets kind to what COMMAND:OPTION or COMMAND:POSITION takes. COMMAND:- stands for an option's name.
_celestea_kind() {
    local rules='syntax schema link state security legacy syntax/attachment-hash syntax/bad-commit syntax/bad-content syntax/bad-content-index syntax/bad-frame syntax/bad-line syntax/bom syntax/damaged-ledger-archive syntax/empty syntax/env-dropped syntax/false-tail syntax/glued-records syntax/invalid-utf-8 syntax/log-hole syntax/lone-surrogate syntax/malformed syntax/mcp-reference syntax/no-final-newline syntax/torn-tail syntax/transcript-record syntax/unclosed-template-variable syntax/unreadable syntax/utf-16 syntax/windows-path syntax/zeroed schema/call-arguments schema/duplicate-mcp-server schema/invalid schema/key-case schema/retired-provider schema/template-too-long schema/unknown-choice schema/unknown-key schema/unknown-value link/dangling-active-session link/dangling-bridge-session link/dangling-default-model link/dangling-prompt link/dangling-session-model link/divergent-pair link/duplicate-chat link/duplicate-memory-id link/duplicate-model-id link/duplicate-provider-id link/duplicate-worker-id link/duplicate-workspace link/empty-model-id link/empty-section-id link/empty-workspace-path link/event-gap link/event-order link/hidden-session link/idle-default-flag link/ignored-global-prompt link/invalid-registry link/ledger-cost link/log-sequence link/log-without-transcript link/lost-turns link/mcp-unavailable link/misfiled-record link/missing-active-runtime link/missing-attachment link/missing-folder link/missing-import-target link/missing-parent link/missing-session link/missing-session-state link/missing-session-store link/missing-workspace-root link/no-workspaces link/orphan-result link/other-home link/provider-url link/repeated-call-id link/repeated-import link/repeated-message-id link/segment-gap link/shadowed-prompts link/shared-bridge-session link/transcript-workspace link/turn-order link/turn-total link/unanswered-call link/unknown-channel link/unknown-default-model link/unknown-preset link/unknown-template-variable link/unlisted-session link/unpriced-model link/unregistered-workspace link/void-sidecar link/wrong-workspace state/cache-charged-twice state/conflict-copy state/damaged-journal state/degraded-log state/entry-vanished state/failed-import state/home-vanished state/ignored-event-log state/lagged-stream state/leftover-registry-operation state/leftover-reservation state/leftover-script state/lost-registry state/lost-version-check state/missing-file state/missing-log state/missing-token-counter state/not-checked state/open-turn state/prompt-cut state/recovery-copy state/recovery-unique-turns state/replay-limit state/rows-vanished state/session-open state/session-shrunk state/session-vanished state/stale-worker state/superseded-session state/temp-file state/unfinished-compaction state/unfinished-operation state/unlisted-conversation security/key-in-log security/open-mode legacy/bindings legacy/config-v1 legacy/default-targets legacy/flat-layout legacy/mixed-runtime legacy/not-in-v5 legacy/retired-field legacy/session-layout legacy/session-without-id legacy/ui-names legacy/workspaces-v1'
    local file_ids='celestea.workspaces celestea.providers celestea.prompts celestea.workspace-prompts celestea.session-log celestea.session-segment celestea.precompact celestea.session-meta celestea.checkpoint celestea.grants celestea.session-permission celestea.session-tools celestea.goal celestea.compression celestea.memory-extraction celestea.repetitions celestea.attachment celestea.usage-ledger celestea.pricing celestea.fallbacks celestea.mcp celestea.permissions celestea.plugins celestea.display-plugins celestea.recovery-audit celestea.grants-audit celestea.fallbacks-audit celestea.memory-log celestea.worker-registry celestea.legacy-worker-registry celestea.auth-secret celestea.run-code celestea.event-stream reasonix.config reasonix.usage reasonix.project-config reasonix.credentials reasonix.old-credentials reasonix.other-config reasonix.projects reasonix.tabs reasonix.registry reasonix.migration-ledger reasonix.migration-map reasonix.session-manifest reasonix.session-header reasonix.frame-log reasonix.v3-log reasonix.event-log reasonix.transcript-journal reasonix.transcript reasonix.transcript-meta reasonix.transcript-goal reasonix.transcript-context codelark.config codelark.session-config codelark.channel-config codelark.version-check codelark.sessions codelark.chats codelark.messages codelark.message-log codelark.permissions codelark.offsets codelark.dedup codelark.audit codelark.audit-array codelark.recovery-log codelark.auto-tasks codelark.bindings codelark.ui-names codelark.default-targets codelark.config-v1 codelark.config-env codelark.config-archive codelark.config-backup codelark.data-backup codelark.config-ledger codelark.lark-cli-config'
    local apps='celestea reasonix codelark'
    case $1 in
        :-) kind='WORDS -V --version -h --help' ;;
        :0) kind='WORDS doctor explain paths demo sessions backup history undo ledger du clean registry migrate workspaces providers prompts secrets edit' ;;
        doctor:-) kind='WORDS --fix --unsafe --from --select --ignore --fail-on --baseline --update-baseline --jobs -v --verbose -n --dry-run --force --as --manifest --home --data-dir --app --format --json -q --quiet -h --help' ;;
        doctor:--from) kind=FOLDER ;;
        doctor:--select) kind="WORDS $rules" ;;
        doctor:--ignore) kind="WORDS $rules" ;;
        doctor:--fail-on) kind='WORDS note warning error' ;;
        doctor:--baseline) kind=PATH ;;
        doctor:--jobs) kind=TEXT ;;
        doctor:--as) kind="WORDS $file_ids" ;;
        doctor:--manifest) kind=PATH ;;
        doctor:--home) kind=FOLDER ;;
        doctor:--data-dir) kind=FOLDER ;;
        doctor:--app) kind="WORDS $apps" ;;
        doctor:--format) kind='WORDS table json prometheus' ;;
        doctor:[0-9]*) kind=PATH ;;
        explain:-) kind='WORDS --format --json -q --quiet -h --help' ;;
        explain:--format) kind='WORDS table json csv markdown' ;;
        explain:0) kind="WORDS $rules" ;;
        paths:-) kind='WORDS --home --data-dir --app --format --json -q --quiet -h --help' ;;
        paths:--home) kind=FOLDER ;;
        paths:--data-dir) kind=FOLDER ;;
        paths:--app) kind="WORDS $apps" ;;
        paths:--format) kind='WORDS table json csv markdown' ;;
        demo:-) kind='WORDS --json -q --quiet -h --help' ;;
        demo:0) kind=FOLDER ;;
        sessions:-) kind='WORDS -h --help' ;;
        sessions:0) kind='WORDS ls show search export rescue restore' ;;
        'sessions ls:'-) kind='WORDS -a --all --sort -r --reverse -n --limit --verify -l --long --workspace --model --since --until --tz --home --data-dir --project --app --format --json -q --quiet -h --help' ;;
        'sessions ls:'--sort) kind='WORDS updated size id title workspace model' ;;
        'sessions ls:'-n) kind=TEXT ;;
        'sessions ls:'--limit) kind=TEXT ;;
        'sessions ls:'--workspace) kind=TEXT ;;
        'sessions ls:'--model) kind=TEXT ;;
        'sessions ls:'--since) kind=TEXT ;;
        'sessions ls:'--until) kind=TEXT ;;
        'sessions ls:'--tz) kind=TEXT ;;
        'sessions ls:'--home) kind=FOLDER ;;
        'sessions ls:'--data-dir) kind=FOLDER ;;
        'sessions ls:'--project) kind=FOLDER ;;
        'sessions ls:'--app) kind="WORDS $apps" ;;
        'sessions ls:'--format) kind='WORDS table json csv markdown' ;;
        'sessions show:'-) kind='WORDS --view --last --full --home --data-dir --project --app --json -q --quiet -h --help' ;;
        'sessions show:'--view) kind='WORDS studio model' ;;
        'sessions show:'--last) kind=TEXT ;;
        'sessions show:'--home) kind=FOLDER ;;
        'sessions show:'--data-dir) kind=FOLDER ;;
        'sessions show:'--project) kind=FOLDER ;;
        'sessions show:'--app) kind="WORDS $apps" ;;
        'sessions show:'0) kind=SESSION ;;
        'sessions search:'-) kind='WORDS -E --regex -s --case-sensitive -n --limit --workspace --model --since --until --tz --home --data-dir --project --app --json -q --quiet -h --help' ;;
        'sessions search:'-n) kind=TEXT ;;
        'sessions search:'--limit) kind=TEXT ;;
        'sessions search:'--workspace) kind=TEXT ;;
        'sessions search:'--model) kind=TEXT ;;
        'sessions search:'--since) kind=TEXT ;;
        'sessions search:'--until) kind=TEXT ;;
        'sessions search:'--tz) kind=TEXT ;;
        'sessions search:'--home) kind=FOLDER ;;
        'sessions search:'--data-dir) kind=FOLDER ;;
        'sessions search:'--project) kind=FOLDER ;;
        'sessions search:'--app) kind="WORDS $apps" ;;
        'sessions search:'0) kind=TEXT ;;
        'sessions export:'-) kind='WORDS -a --all --format -o --output --no-redact --no-tools --turns --workspace --model --since --until --tz --home --data-dir --project --app --json -q --quiet -h --help' ;;
        'sessions export:'--format) kind='WORDS markdown html json' ;;
        'sessions export:'-o) kind=PATH ;;
        'sessions export:'--output) kind=PATH ;;
        'sessions export:'--turns) kind=TEXT ;;
        'sessions export:'--workspace) kind=TEXT ;;
        'sessions export:'--model) kind=TEXT ;;
        'sessions export:'--since) kind=TEXT ;;
        'sessions export:'--until) kind=TEXT ;;
        'sessions export:'--tz) kind=TEXT ;;
        'sessions export:'--home) kind=FOLDER ;;
        'sessions export:'--data-dir) kind=FOLDER ;;
        'sessions export:'--project) kind=FOLDER ;;
        'sessions export:'--app) kind="WORDS $apps" ;;
        'sessions export:'[0-9]*) kind=SESSION ;;
        'sessions rescue:'-) kind='WORDS -n --dry-run --force --home --data-dir --project --app --json -q --quiet -h --help' ;;
        'sessions rescue:'--home) kind=FOLDER ;;
        'sessions rescue:'--data-dir) kind=FOLDER ;;
        'sessions rescue:'--project) kind=FOLDER ;;
        'sessions rescue:'--app) kind="WORDS $apps" ;;
        'sessions rescue:'0) kind=SESSION ;;
        'sessions restore:'-) kind='WORDS -a --all --from --as-new -n --dry-run --force --home --data-dir --project --app --json -q --quiet -h --help' ;;
        'sessions restore:'--from) kind=FOLDER ;;
        'sessions restore:'--home) kind=FOLDER ;;
        'sessions restore:'--data-dir) kind=FOLDER ;;
        'sessions restore:'--project) kind=FOLDER ;;
        'sessions restore:'--app) kind="WORDS $apps" ;;
        'sessions restore:'[0-9]*) kind=SESSION ;;
        backup:-) kind='WORDS -h --help' ;;
        backup:0) kind='WORDS create ls prune' ;;
        'backup create:'-) kind='WORDS --to -n --dry-run --home --data-dir --app --json -q --quiet -h --help' ;;
        'backup create:'--to) kind=FOLDER ;;
        'backup create:'--home) kind=FOLDER ;;
        'backup create:'--data-dir) kind=FOLDER ;;
        'backup create:'--app) kind="WORDS $apps" ;;
        'backup ls:'-) kind='WORDS --to --home --app --format --json -q --quiet -h --help' ;;
        'backup ls:'--to) kind=FOLDER ;;
        'backup ls:'--home) kind=FOLDER ;;
        'backup ls:'--app) kind="WORDS $apps" ;;
        'backup ls:'--format) kind='WORDS table json csv markdown' ;;
        'backup prune:'-) kind='WORDS --older-than --to -n --dry-run --home --app --json -q --quiet -h --help' ;;
        'backup prune:'--older-than) kind=TEXT ;;
        'backup prune:'--to) kind=FOLDER ;;
        'backup prune:'--home) kind=FOLDER ;;
        'backup prune:'--app) kind="WORDS $apps" ;;
        history:-) kind='WORDS --prune --abandon -n --dry-run --home --data-dir --app --format --json -q --quiet -h --help' ;;
        history:--prune) kind=TEXT ;;
        history:--home) kind=FOLDER ;;
        history:--data-dir) kind=FOLDER ;;
        history:--app) kind="WORDS $apps" ;;
        history:--format) kind='WORDS table json csv markdown' ;;
        history:0) kind=TEXT ;;
        undo:-) kind='WORDS -n --dry-run --force --home --data-dir --app --json -q --quiet -h --help' ;;
        undo:--home) kind=FOLDER ;;
        undo:--data-dir) kind=FOLDER ;;
        undo:--app) kind="WORDS $apps" ;;
        undo:0) kind=TEXT ;;
        ledger:-) kind='WORDS -h --help' ;;
        ledger:0) kind='WORDS sum archive' ;;
        'ledger sum:'-) kind='WORDS --by --tz --budget --estimate --since --until --session --workspace --model --provider --kind --home --data-dir --app --format --json -q --quiet -h --help' ;;
        'ledger sum:'--by) kind=TEXT ;;
        'ledger sum:'--tz) kind=TEXT ;;
        'ledger sum:'--budget) kind=TEXT ;;
        'ledger sum:'--estimate) kind=TEXT ;;
        'ledger sum:'--since) kind=TEXT ;;
        'ledger sum:'--until) kind=TEXT ;;
        'ledger sum:'--session) kind=TEXT ;;
        'ledger sum:'--workspace) kind=TEXT ;;
        'ledger sum:'--model) kind=TEXT ;;
        'ledger sum:'--provider) kind=TEXT ;;
        'ledger sum:'--kind) kind=TEXT ;;
        'ledger sum:'--home) kind=FOLDER ;;
        'ledger sum:'--data-dir) kind=FOLDER ;;
        'ledger sum:'--app) kind="WORDS $apps" ;;
        'ledger sum:'--format) kind='WORDS table json csv markdown prometheus' ;;
        'ledger sum:'[0-9]*) kind=PATH ;;
        'ledger archive:'-) kind='WORDS -n --dry-run --repair --home --data-dir --app --json -q --quiet -h --help' ;;
        'ledger archive:'--home) kind=FOLDER ;;
        'ledger archive:'--data-dir) kind=FOLDER ;;
        'ledger archive:'--app) kind="WORDS $apps" ;;
        du:-) kind='WORDS --older-than --home --data-dir --project --app --format --json -q --quiet -h --help' ;;
        du:--older-than) kind=TEXT ;;
        du:--home) kind=FOLDER ;;
        du:--data-dir) kind=FOLDER ;;
        du:--project) kind=FOLDER ;;
        du:--app) kind="WORDS $apps" ;;
        du:--format) kind='WORDS table json csv markdown' ;;
        clean:-) kind='WORDS --older-than -n --dry-run --force --home --data-dir --app --json -q --quiet -h --help' ;;
        clean:--older-than) kind=TEXT ;;
        clean:--home) kind=FOLDER ;;
        clean:--data-dir) kind=FOLDER ;;
        clean:--app) kind="WORDS $apps" ;;
        registry:-) kind='WORDS -h --help' ;;
        registry:0) kind='WORDS ls gc' ;;
        'registry ls:'-) kind='WORDS --status --legacy --file --home --data-dir --app --format --json -q --quiet -h --help' ;;
        'registry ls:'--status) kind=TEXT ;;
        'registry ls:'--file) kind=PATH ;;
        'registry ls:'--home) kind=FOLDER ;;
        'registry ls:'--data-dir) kind=FOLDER ;;
        'registry ls:'--app) kind="WORDS $apps" ;;
        'registry ls:'--format) kind='WORDS table json csv markdown' ;;
        'registry gc:'-) kind='WORDS --older-than --legacy --file -n --dry-run --force --home --data-dir --app --json -q --quiet -h --help' ;;
        'registry gc:'--older-than) kind=TEXT ;;
        'registry gc:'--file) kind=PATH ;;
        'registry gc:'--home) kind=FOLDER ;;
        'registry gc:'--data-dir) kind=FOLDER ;;
        'registry gc:'--app) kind="WORDS $apps" ;;
        migrate:-) kind='WORDS -h --help' ;;
        migrate:0) kind='WORDS ls v4-to-v5 workspaces-v1-to-v2 session-layout codelark' ;;
        'migrate ls:'-) kind='WORDS --home --data-dir --app --format --json -q --quiet -h --help' ;;
        'migrate ls:'--home) kind=FOLDER ;;
        'migrate ls:'--data-dir) kind=FOLDER ;;
        'migrate ls:'--app) kind="WORDS $apps" ;;
        'migrate ls:'--format) kind='WORDS table json csv markdown' ;;
        'migrate v4-to-v5:'-) kind='WORDS --only -n --dry-run --force --home --project --app --format --json -q --quiet -h --help' ;;
        'migrate v4-to-v5:'--only) kind=PATH ;;
        'migrate v4-to-v5:'--home) kind=FOLDER ;;
        'migrate v4-to-v5:'--project) kind=FOLDER ;;
        'migrate v4-to-v5:'--app) kind="WORDS $apps" ;;
        'migrate v4-to-v5:'--format) kind='WORDS table json csv markdown' ;;
        'migrate workspaces-v1-to-v2:'-) kind='WORDS -n --dry-run --force --home --data-dir --app --json -q --quiet -h --help' ;;
        'migrate workspaces-v1-to-v2:'--home) kind=FOLDER ;;
        'migrate workspaces-v1-to-v2:'--data-dir) kind=FOLDER ;;
        'migrate workspaces-v1-to-v2:'--app) kind="WORDS $apps" ;;
        'migrate session-layout:'-) kind='WORDS -n --dry-run --force --home --data-dir --app --json -q --quiet -h --help' ;;
        'migrate session-layout:'--home) kind=FOLDER ;;
        'migrate session-layout:'--data-dir) kind=FOLDER ;;
        'migrate session-layout:'--app) kind="WORDS $apps" ;;
        'migrate codelark:'-) kind='WORDS -n --dry-run --force --home --data-dir --app --json -q --quiet -h --help' ;;
        'migrate codelark:'--home) kind=FOLDER ;;
        'migrate codelark:'--data-dir) kind=FOLDER ;;
        'migrate codelark:'--app) kind="WORDS $apps" ;;
        workspaces:-) kind='WORDS -h --help' ;;
        workspaces:0) kind='WORDS ls relink' ;;
        'workspaces ls:'-) kind='WORDS --home --data-dir --project --app --format --json -q --quiet -h --help' ;;
        'workspaces ls:'--home) kind=FOLDER ;;
        'workspaces ls:'--data-dir) kind=FOLDER ;;
        'workspaces ls:'--project) kind=FOLDER ;;
        'workspaces ls:'--app) kind="WORDS $apps" ;;
        'workspaces ls:'--format) kind='WORDS table json csv markdown' ;;
        'workspaces relink:'-) kind='WORDS -n --dry-run --force --home --data-dir --app --json -q --quiet -h --help' ;;
        'workspaces relink:'--home) kind=FOLDER ;;
        'workspaces relink:'--data-dir) kind=FOLDER ;;
        'workspaces relink:'--app) kind="WORDS $apps" ;;
        'workspaces relink:'0) kind=TEXT ;;
        'workspaces relink:'1) kind=TEXT ;;
        providers:-) kind='WORDS -h --help' ;;
        providers:0) kind='WORDS ls set rm' ;;
        'providers ls:'-) kind='WORDS --home --data-dir --app --format --json -q --quiet -h --help' ;;
        'providers ls:'--home) kind=FOLDER ;;
        'providers ls:'--data-dir) kind=FOLDER ;;
        'providers ls:'--app) kind="WORDS $apps" ;;
        'providers ls:'--format) kind='WORDS table json csv markdown' ;;
        'providers set:'-) kind='WORDS --name --note --base-url --request-format --add-model --remove-model --default-model --key-stdin -n --dry-run --force --home --data-dir --app --json -q --quiet -h --help' ;;
        'providers set:'--name) kind=TEXT ;;
        'providers set:'--note) kind=TEXT ;;
        'providers set:'--base-url) kind=TEXT ;;
        'providers set:'--request-format) kind='WORDS chat_completions responses anthropic_messages' ;;
        'providers set:'--add-model) kind=TEXT ;;
        'providers set:'--remove-model) kind=TEXT ;;
        'providers set:'--default-model) kind=TEXT ;;
        'providers set:'--home) kind=FOLDER ;;
        'providers set:'--data-dir) kind=FOLDER ;;
        'providers set:'--app) kind="WORDS $apps" ;;
        'providers set:'0) kind=TEXT ;;
        'providers rm:'-) kind='WORDS -n --dry-run --force --home --data-dir --app --json -q --quiet -h --help' ;;
        'providers rm:'--home) kind=FOLDER ;;
        'providers rm:'--data-dir) kind=FOLDER ;;
        'providers rm:'--app) kind="WORDS $apps" ;;
        'providers rm:'0) kind=TEXT ;;
        prompts:-) kind='WORDS -h --help' ;;
        prompts:0) kind='WORDS show' ;;
        'prompts show:'-) kind='WORDS --workspace --session --home --data-dir --app --json -q --quiet -h --help' ;;
        'prompts show:'--workspace) kind=TEXT ;;
        'prompts show:'--session) kind=SESSION ;;
        'prompts show:'--home) kind=FOLDER ;;
        'prompts show:'--data-dir) kind=FOLDER ;;
        'prompts show:'--app) kind="WORDS $apps" ;;
        secrets:-) kind='WORDS -h --help' ;;
        secrets:0) kind='WORDS scrub' ;;
        'secrets scrub:'-) kind='WORDS --stdin -n --dry-run --force --home --data-dir --app --json -q --quiet -h --help' ;;
        'secrets scrub:'--home) kind=FOLDER ;;
        'secrets scrub:'--data-dir) kind=FOLDER ;;
        'secrets scrub:'--app) kind="WORDS $apps" ;;
        edit:-) kind='WORDS -n --dry-run --force --manifest --home --data-dir --app --json -q --quiet -h --help' ;;
        edit:--manifest) kind=PATH ;;
        edit:--home) kind=FOLDER ;;
        edit:--data-dir) kind=FOLDER ;;
        edit:--app) kind="WORDS $apps" ;;
        edit:0) kind=TEXT ;;
        edit:[0-9]*) kind=TEXT ;;
        *) kind=; return 1 ;;
    esac
}

# Sets words, unquoted, and quote if one is still open. COMP_WORDS will not do: it is also split at = : and @.
_celestea_split() {
    local text=$1 index char word=
    words=() quote=
    for ((index = 0; index < ${#text}; index++)); do
        char=${text:index:1}
        if [[ $char == \\ && $quote != \' ]]; then
            index=$((index + 1))
            word+=${text:index:1}
        elif [[ $char == "$quote" ]]; then
            quote=
        elif [[ -z $quote && $char == [\"\'] ]]; then
            quote=$char
        elif [[ -z $quote && $char == [[:space:]] ]]; then
            [[ -n $word ]] && words+=("$word")
            word=
        else
            word+=$char
        fi
    done
    words+=("$word")
}

# Offers the lines of standard input. They may come from files, so they are never expanded, as compgen -W would.
_celestea_offer() {
    local word
    while IFS= read -r word; do
        [[ -n $word && $lead$word == "$current"* ]] || continue
        word=$lead$word
        word=${word:${#kept}}
        case $quote in
            \') word=${word//\'/\'\\\'\'} ;;
            \") [[ $word == *[\"\$\`\\!]* ]] && continue ;;
            *) [[ $word == *[^[:alnum:]@/._=:-]* ]] && printf -v word %q "$word" ;;
        esac
        COMPREPLY+=("$word")
    done
}

_celestea() {
    local line=${COMP_LINE:0:COMP_POINT} words quote kept current word
    local command= option= home= lead= kind= ended= position=0
    # Readline replaces only $2, which is the end of the current word.
    _celestea_split "${line%"$2"}"
    kept=${words[${#words[@]} - 1]}
    _celestea_split "$line"
    current=${words[${#words[@]} - 1]}

    for word in "${words[@]:1:${#words[@]}-2}"; do
        if [[ -n $option ]]; then
            [[ $option == --home ]] && home=$word
            option=
        elif [[ -z $ended && $word == -?* ]]; then
            [[ $word == -- ]] && ended=1
            [[ $word == --home=* ]] && home=${word#*=}
            _celestea_kind "$command:$word" && option=$word
        elif _celestea_kind "${command:+$command }$word:-"; then
            command=${command:+$command }$word
        else
            position=$((position + 1))
        fi
    done

    if [[ -z $option$ended && $current == --*=* ]]; then
        option=${current%%=*} lead=${current%%=*}=
    elif [[ -z $option$ended && $current == -* ]]; then
        option=-
    fi
    _celestea_kind "$command:${option:-$position}"

    COMPREPLY=()
    [[ $kind == PATH ]] && return
    compopt +o default 2>/dev/null
    case $kind in
        FOLDER) compopt -o dirnames 2>/dev/null ;;
        SESSION) _celestea_offer < <("${1/#\~/$HOME}" --complete-sessions ${home:+--home "$home"} 2>/dev/null) ;;
        WORDS*) _celestea_offer < <(tr ' ' '\n' <<<"${kind#WORDS}") ;;
    esac
    return 0
}

complete -o default -F _celestea celestea celestea-cli
