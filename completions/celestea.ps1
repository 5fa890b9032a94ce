# PowerShell completion for celestea. Written by `make generate`; do not edit.

Register-ArgumentCompleter -Native -CommandName celestea, celestea-cli -ScriptBlock {
    param($typed, $line, $cursor)

    $RULES = @('syntax', 'schema', 'link', 'state', 'security', 'legacy', 'syntax/attachment-hash', 'syntax/bad-commit', 'syntax/bad-content', 'syntax/bad-content-index', 'syntax/bad-frame', 'syntax/bad-line', 'syntax/bom', 'syntax/damaged-ledger-archive', 'syntax/empty', 'syntax/env-dropped', 'syntax/false-tail', 'syntax/glued-records', 'syntax/invalid-utf-8', 'syntax/log-hole', 'syntax/lone-surrogate', 'syntax/malformed', 'syntax/mcp-reference', 'syntax/no-final-newline', 'syntax/torn-tail', 'syntax/transcript-record', 'syntax/unclosed-template-variable', 'syntax/unreadable', 'syntax/utf-16', 'syntax/windows-path', 'syntax/zeroed', 'schema/call-arguments', 'schema/duplicate-mcp-server', 'schema/invalid', 'schema/key-case', 'schema/retired-provider', 'schema/template-too-long', 'schema/unknown-choice', 'schema/unknown-key', 'schema/unknown-value', 'link/dangling-active-session', 'link/dangling-bridge-session', 'link/dangling-default-model', 'link/dangling-prompt', 'link/dangling-session-model', 'link/divergent-pair', 'link/duplicate-chat', 'link/duplicate-memory-id', 'link/duplicate-model-id', 'link/duplicate-provider-id', 'link/duplicate-worker-id', 'link/duplicate-workspace', 'link/empty-model-id', 'link/empty-section-id', 'link/empty-workspace-path', 'link/event-gap', 'link/event-order', 'link/hidden-session', 'link/idle-default-flag', 'link/ignored-global-prompt', 'link/invalid-registry', 'link/ledger-cost', 'link/log-sequence', 'link/log-without-transcript', 'link/lost-turns', 'link/mcp-unavailable', 'link/misfiled-record', 'link/missing-active-runtime', 'link/missing-attachment', 'link/missing-folder', 'link/missing-import-target', 'link/missing-parent', 'link/missing-session', 'link/missing-session-state', 'link/missing-session-store', 'link/missing-workspace-root', 'link/no-workspaces', 'link/orphan-result', 'link/other-home', 'link/provider-url', 'link/repeated-call-id', 'link/repeated-import', 'link/repeated-message-id', 'link/segment-gap', 'link/shadowed-prompts', 'link/shared-bridge-session', 'link/transcript-workspace', 'link/turn-order', 'link/turn-total', 'link/unanswered-call', 'link/unknown-channel', 'link/unknown-default-model', 'link/unknown-preset', 'link/unknown-template-variable', 'link/unlisted-session', 'link/unpriced-model', 'link/unregistered-workspace', 'link/void-sidecar', 'link/wrong-workspace', 'state/cache-charged-twice', 'state/conflict-copy', 'state/damaged-journal', 'state/degraded-log', 'state/entry-vanished', 'state/failed-import', 'state/home-vanished', 'state/ignored-event-log', 'state/lagged-stream', 'state/leftover-registry-operation', 'state/leftover-reservation', 'state/leftover-script', 'state/lost-registry', 'state/lost-version-check', 'state/missing-file', 'state/missing-log', 'state/missing-token-counter', 'state/not-checked', 'state/open-turn', 'state/prompt-cut', 'state/recovery-copy', 'state/recovery-unique-turns', 'state/replay-limit', 'state/rows-vanished', 'state/session-open', 'state/session-shrunk', 'state/session-vanished', 'state/stale-worker', 'state/superseded-session', 'state/temp-file', 'state/unfinished-compaction', 'state/unfinished-operation', 'state/unlisted-conversation', 'security/key-in-log', 'security/open-mode', 'legacy/bindings', 'legacy/config-v1', 'legacy/default-targets', 'legacy/flat-layout', 'legacy/mixed-runtime', 'legacy/not-in-v5', 'legacy/retired-field', 'legacy/session-layout', 'legacy/session-without-id', 'legacy/ui-names', 'legacy/workspaces-v1')
    $FILE_IDS = @('celestea.workspaces', 'celestea.providers', 'celestea.prompts', 'celestea.workspace-prompts', 'celestea.session-log', 'celestea.session-segment', 'celestea.precompact', 'celestea.session-meta', 'celestea.checkpoint', 'celestea.grants', 'celestea.session-permission', 'celestea.session-tools', 'celestea.goal', 'celestea.compression', 'celestea.memory-extraction', 'celestea.repetitions', 'celestea.attachment', 'celestea.usage-ledger', 'celestea.pricing', 'celestea.fallbacks', 'celestea.mcp', 'celestea.permissions', 'celestea.plugins', 'celestea.display-plugins', 'celestea.recovery-audit', 'celestea.grants-audit', 'celestea.fallbacks-audit', 'celestea.memory-log', 'celestea.worker-registry', 'celestea.legacy-worker-registry', 'celestea.auth-secret', 'celestea.run-code', 'celestea.event-stream', 'reasonix.config', 'reasonix.usage', 'reasonix.project-config', 'reasonix.credentials', 'reasonix.old-credentials', 'reasonix.other-config', 'reasonix.projects', 'reasonix.tabs', 'reasonix.registry', 'reasonix.migration-ledger', 'reasonix.migration-map', 'reasonix.session-manifest', 'reasonix.session-header', 'reasonix.frame-log', 'reasonix.v3-log', 'reasonix.event-log', 'reasonix.transcript-journal', 'reasonix.transcript', 'reasonix.transcript-meta', 'reasonix.transcript-goal', 'reasonix.transcript-context', 'codelark.config', 'codelark.session-config', 'codelark.channel-config', 'codelark.version-check', 'codelark.sessions', 'codelark.chats', 'codelark.messages', 'codelark.message-log', 'codelark.permissions', 'codelark.offsets', 'codelark.dedup', 'codelark.audit', 'codelark.audit-array', 'codelark.recovery-log', 'codelark.auto-tasks', 'codelark.bindings', 'codelark.ui-names', 'codelark.default-targets', 'codelark.config-v1', 'codelark.config-env', 'codelark.config-archive', 'codelark.config-backup', 'codelark.data-backup', 'codelark.config-ledger', 'codelark.lark-cli-config')
    $APPS = @('celestea', 'reasonix', 'codelark')

    # Gives what COMMAND:OPTION or COMMAND:POSITION takes. COMMAND:- stands for an option's name.
    function Get-Kind($place) {
        switch -CaseSensitive -Wildcard ($place) {
            ':-' { return 'WORDS', @('-V', '--version', '-h', '--help') }
            ':0' { return 'WORDS', @('doctor', 'explain', 'paths', 'demo', 'sessions', 'backup', 'history', 'undo', 'ledger', 'du', 'clean', 'registry', 'migrate', 'workspaces', 'providers', 'prompts', 'secrets', 'edit') }
            'doctor:-' { return 'WORDS', @('--fix', '--unsafe', '--from', '--select', '--ignore', '--fail-on', '--baseline', '--update-baseline', '--jobs', '-v', '--verbose', '-n', '--dry-run', '--force', '--as', '--manifest', '--home', '--data-dir', '--app', '--format', '--json', '-q', '--quiet', '-h', '--help') }
            'doctor:--from' { return 'FOLDER' }
            'doctor:--select' { return 'WORDS', $RULES }
            'doctor:--ignore' { return 'WORDS', $RULES }
            'doctor:--fail-on' { return 'WORDS', @('note', 'warning', 'error') }
            'doctor:--baseline' { return 'PATH' }
            'doctor:--jobs' { return 'TEXT' }
            'doctor:--as' { return 'WORDS', $FILE_IDS }
            'doctor:--manifest' { return 'PATH' }
            'doctor:--home' { return 'FOLDER' }
            'doctor:--data-dir' { return 'FOLDER' }
            'doctor:--app' { return 'WORDS', $APPS }
            'doctor:--format' { return 'WORDS', @('table', 'json', 'prometheus') }
            'doctor:[0-9]*' { return 'PATH' }
            'explain:-' { return 'WORDS', @('--format', '--json', '-q', '--quiet', '-h', '--help') }
            'explain:--format' { return 'WORDS', @('table', 'json', 'csv', 'markdown') }
            'explain:0' { return 'WORDS', $RULES }
            'paths:-' { return 'WORDS', @('--home', '--data-dir', '--app', '--format', '--json', '-q', '--quiet', '-h', '--help') }
            'paths:--home' { return 'FOLDER' }
            'paths:--data-dir' { return 'FOLDER' }
            'paths:--app' { return 'WORDS', $APPS }
            'paths:--format' { return 'WORDS', @('table', 'json', 'csv', 'markdown') }
            'demo:-' { return 'WORDS', @('--json', '-q', '--quiet', '-h', '--help') }
            'demo:0' { return 'FOLDER' }
            'sessions:-' { return 'WORDS', @('-h', '--help') }
            'sessions:0' { return 'WORDS', @('ls', 'show', 'search', 'export', 'rescue', 'restore') }
            'sessions ls:-' { return 'WORDS', @('-a', '--all', '--sort', '-r', '--reverse', '-n', '--limit', '--verify', '-l', '--long', '--workspace', '--model', '--since', '--until', '--tz', '--home', '--data-dir', '--project', '--app', '--format', '--json', '-q', '--quiet', '-h', '--help') }
            'sessions ls:--sort' { return 'WORDS', @('updated', 'size', 'id', 'title', 'workspace', 'model') }
            'sessions ls:-n' { return 'TEXT' }
            'sessions ls:--limit' { return 'TEXT' }
            'sessions ls:--workspace' { return 'TEXT' }
            'sessions ls:--model' { return 'TEXT' }
            'sessions ls:--since' { return 'TEXT' }
            'sessions ls:--until' { return 'TEXT' }
            'sessions ls:--tz' { return 'TEXT' }
            'sessions ls:--home' { return 'FOLDER' }
            'sessions ls:--data-dir' { return 'FOLDER' }
            'sessions ls:--project' { return 'FOLDER' }
            'sessions ls:--app' { return 'WORDS', $APPS }
            'sessions ls:--format' { return 'WORDS', @('table', 'json', 'csv', 'markdown') }
            'sessions show:-' { return 'WORDS', @('--view', '--last', '--full', '--home', '--data-dir', '--project', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'sessions show:--view' { return 'WORDS', @('studio', 'model') }
            'sessions show:--last' { return 'TEXT' }
            'sessions show:--home' { return 'FOLDER' }
            'sessions show:--data-dir' { return 'FOLDER' }
            'sessions show:--project' { return 'FOLDER' }
            'sessions show:--app' { return 'WORDS', $APPS }
            'sessions show:0' { return 'SESSION' }
            'sessions search:-' { return 'WORDS', @('-E', '--regex', '-s', '--case-sensitive', '-n', '--limit', '--workspace', '--model', '--since', '--until', '--tz', '--home', '--data-dir', '--project', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'sessions search:-n' { return 'TEXT' }
            'sessions search:--limit' { return 'TEXT' }
            'sessions search:--workspace' { return 'TEXT' }
            'sessions search:--model' { return 'TEXT' }
            'sessions search:--since' { return 'TEXT' }
            'sessions search:--until' { return 'TEXT' }
            'sessions search:--tz' { return 'TEXT' }
            'sessions search:--home' { return 'FOLDER' }
            'sessions search:--data-dir' { return 'FOLDER' }
            'sessions search:--project' { return 'FOLDER' }
            'sessions search:--app' { return 'WORDS', $APPS }
            'sessions search:0' { return 'TEXT' }
            'sessions export:-' { return 'WORDS', @('-a', '--all', '--format', '-o', '--output', '--no-redact', '--no-tools', '--turns', '--workspace', '--model', '--since', '--until', '--tz', '--home', '--data-dir', '--project', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'sessions export:--format' { return 'WORDS', @('markdown', 'html', 'json') }
            'sessions export:-o' { return 'PATH' }
            'sessions export:--output' { return 'PATH' }
            'sessions export:--turns' { return 'TEXT' }
            'sessions export:--workspace' { return 'TEXT' }
            'sessions export:--model' { return 'TEXT' }
            'sessions export:--since' { return 'TEXT' }
            'sessions export:--until' { return 'TEXT' }
            'sessions export:--tz' { return 'TEXT' }
            'sessions export:--home' { return 'FOLDER' }
            'sessions export:--data-dir' { return 'FOLDER' }
            'sessions export:--project' { return 'FOLDER' }
            'sessions export:--app' { return 'WORDS', $APPS }
            'sessions export:[0-9]*' { return 'SESSION' }
            'sessions rescue:-' { return 'WORDS', @('-n', '--dry-run', '--force', '--home', '--data-dir', '--project', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'sessions rescue:--home' { return 'FOLDER' }
            'sessions rescue:--data-dir' { return 'FOLDER' }
            'sessions rescue:--project' { return 'FOLDER' }
            'sessions rescue:--app' { return 'WORDS', $APPS }
            'sessions rescue:0' { return 'SESSION' }
            'sessions restore:-' { return 'WORDS', @('-a', '--all', '--from', '--as-new', '-n', '--dry-run', '--force', '--home', '--data-dir', '--project', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'sessions restore:--from' { return 'FOLDER' }
            'sessions restore:--home' { return 'FOLDER' }
            'sessions restore:--data-dir' { return 'FOLDER' }
            'sessions restore:--project' { return 'FOLDER' }
            'sessions restore:--app' { return 'WORDS', $APPS }
            'sessions restore:[0-9]*' { return 'SESSION' }
            'backup:-' { return 'WORDS', @('-h', '--help') }
            'backup:0' { return 'WORDS', @('create', 'ls', 'prune') }
            'backup create:-' { return 'WORDS', @('--to', '-n', '--dry-run', '--home', '--data-dir', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'backup create:--to' { return 'FOLDER' }
            'backup create:--home' { return 'FOLDER' }
            'backup create:--data-dir' { return 'FOLDER' }
            'backup create:--app' { return 'WORDS', $APPS }
            'backup ls:-' { return 'WORDS', @('--to', '--home', '--app', '--format', '--json', '-q', '--quiet', '-h', '--help') }
            'backup ls:--to' { return 'FOLDER' }
            'backup ls:--home' { return 'FOLDER' }
            'backup ls:--app' { return 'WORDS', $APPS }
            'backup ls:--format' { return 'WORDS', @('table', 'json', 'csv', 'markdown') }
            'backup prune:-' { return 'WORDS', @('--older-than', '--to', '-n', '--dry-run', '--home', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'backup prune:--older-than' { return 'TEXT' }
            'backup prune:--to' { return 'FOLDER' }
            'backup prune:--home' { return 'FOLDER' }
            'backup prune:--app' { return 'WORDS', $APPS }
            'history:-' { return 'WORDS', @('--prune', '--abandon', '-n', '--dry-run', '--home', '--data-dir', '--app', '--format', '--json', '-q', '--quiet', '-h', '--help') }
            'history:--prune' { return 'TEXT' }
            'history:--home' { return 'FOLDER' }
            'history:--data-dir' { return 'FOLDER' }
            'history:--app' { return 'WORDS', $APPS }
            'history:--format' { return 'WORDS', @('table', 'json', 'csv', 'markdown') }
            'history:0' { return 'TEXT' }
            'undo:-' { return 'WORDS', @('-n', '--dry-run', '--force', '--home', '--data-dir', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'undo:--home' { return 'FOLDER' }
            'undo:--data-dir' { return 'FOLDER' }
            'undo:--app' { return 'WORDS', $APPS }
            'undo:0' { return 'TEXT' }
            'ledger:-' { return 'WORDS', @('-h', '--help') }
            'ledger:0' { return 'WORDS', @('sum', 'archive') }
            'ledger sum:-' { return 'WORDS', @('--by', '--tz', '--budget', '--estimate', '--since', '--until', '--session', '--workspace', '--model', '--provider', '--kind', '--home', '--data-dir', '--app', '--format', '--json', '-q', '--quiet', '-h', '--help') }
            'ledger sum:--by' { return 'TEXT' }
            'ledger sum:--tz' { return 'TEXT' }
            'ledger sum:--budget' { return 'TEXT' }
            'ledger sum:--estimate' { return 'TEXT' }
            'ledger sum:--since' { return 'TEXT' }
            'ledger sum:--until' { return 'TEXT' }
            'ledger sum:--session' { return 'TEXT' }
            'ledger sum:--workspace' { return 'TEXT' }
            'ledger sum:--model' { return 'TEXT' }
            'ledger sum:--provider' { return 'TEXT' }
            'ledger sum:--kind' { return 'TEXT' }
            'ledger sum:--home' { return 'FOLDER' }
            'ledger sum:--data-dir' { return 'FOLDER' }
            'ledger sum:--app' { return 'WORDS', $APPS }
            'ledger sum:--format' { return 'WORDS', @('table', 'json', 'csv', 'markdown', 'prometheus') }
            'ledger sum:[0-9]*' { return 'PATH' }
            'ledger archive:-' { return 'WORDS', @('-n', '--dry-run', '--repair', '--home', '--data-dir', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'ledger archive:--home' { return 'FOLDER' }
            'ledger archive:--data-dir' { return 'FOLDER' }
            'ledger archive:--app' { return 'WORDS', $APPS }
            'du:-' { return 'WORDS', @('--older-than', '--home', '--data-dir', '--project', '--app', '--format', '--json', '-q', '--quiet', '-h', '--help') }
            'du:--older-than' { return 'TEXT' }
            'du:--home' { return 'FOLDER' }
            'du:--data-dir' { return 'FOLDER' }
            'du:--project' { return 'FOLDER' }
            'du:--app' { return 'WORDS', $APPS }
            'du:--format' { return 'WORDS', @('table', 'json', 'csv', 'markdown') }
            'clean:-' { return 'WORDS', @('--older-than', '-n', '--dry-run', '--force', '--home', '--data-dir', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'clean:--older-than' { return 'TEXT' }
            'clean:--home' { return 'FOLDER' }
            'clean:--data-dir' { return 'FOLDER' }
            'clean:--app' { return 'WORDS', $APPS }
            'registry:-' { return 'WORDS', @('-h', '--help') }
            'registry:0' { return 'WORDS', @('ls', 'gc') }
            'registry ls:-' { return 'WORDS', @('--status', '--legacy', '--file', '--home', '--data-dir', '--app', '--format', '--json', '-q', '--quiet', '-h', '--help') }
            'registry ls:--status' { return 'TEXT' }
            'registry ls:--file' { return 'PATH' }
            'registry ls:--home' { return 'FOLDER' }
            'registry ls:--data-dir' { return 'FOLDER' }
            'registry ls:--app' { return 'WORDS', $APPS }
            'registry ls:--format' { return 'WORDS', @('table', 'json', 'csv', 'markdown') }
            'registry gc:-' { return 'WORDS', @('--older-than', '--legacy', '--file', '-n', '--dry-run', '--force', '--home', '--data-dir', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'registry gc:--older-than' { return 'TEXT' }
            'registry gc:--file' { return 'PATH' }
            'registry gc:--home' { return 'FOLDER' }
            'registry gc:--data-dir' { return 'FOLDER' }
            'registry gc:--app' { return 'WORDS', $APPS }
            'migrate:-' { return 'WORDS', @('-h', '--help') }
            'migrate:0' { return 'WORDS', @('ls', 'v4-to-v5', 'workspaces-v1-to-v2', 'session-layout', 'codelark') }
            'migrate ls:-' { return 'WORDS', @('--home', '--data-dir', '--app', '--format', '--json', '-q', '--quiet', '-h', '--help') }
            'migrate ls:--home' { return 'FOLDER' }
            'migrate ls:--data-dir' { return 'FOLDER' }
            'migrate ls:--app' { return 'WORDS', $APPS }
            'migrate ls:--format' { return 'WORDS', @('table', 'json', 'csv', 'markdown') }
            'migrate v4-to-v5:-' { return 'WORDS', @('--only', '-n', '--dry-run', '--force', '--home', '--project', '--app', '--format', '--json', '-q', '--quiet', '-h', '--help') }
            'migrate v4-to-v5:--only' { return 'PATH' }
            'migrate v4-to-v5:--home' { return 'FOLDER' }
            'migrate v4-to-v5:--project' { return 'FOLDER' }
            'migrate v4-to-v5:--app' { return 'WORDS', $APPS }
            'migrate v4-to-v5:--format' { return 'WORDS', @('table', 'json', 'csv', 'markdown') }
            'migrate workspaces-v1-to-v2:-' { return 'WORDS', @('-n', '--dry-run', '--force', '--home', '--data-dir', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'migrate workspaces-v1-to-v2:--home' { return 'FOLDER' }
            'migrate workspaces-v1-to-v2:--data-dir' { return 'FOLDER' }
            'migrate workspaces-v1-to-v2:--app' { return 'WORDS', $APPS }
            'migrate session-layout:-' { return 'WORDS', @('-n', '--dry-run', '--force', '--home', '--data-dir', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'migrate session-layout:--home' { return 'FOLDER' }
            'migrate session-layout:--data-dir' { return 'FOLDER' }
            'migrate session-layout:--app' { return 'WORDS', $APPS }
            'migrate codelark:-' { return 'WORDS', @('-n', '--dry-run', '--force', '--home', '--data-dir', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'migrate codelark:--home' { return 'FOLDER' }
            'migrate codelark:--data-dir' { return 'FOLDER' }
            'migrate codelark:--app' { return 'WORDS', $APPS }
            'workspaces:-' { return 'WORDS', @('-h', '--help') }
            'workspaces:0' { return 'WORDS', @('ls', 'relink') }
            'workspaces ls:-' { return 'WORDS', @('--home', '--data-dir', '--project', '--app', '--format', '--json', '-q', '--quiet', '-h', '--help') }
            'workspaces ls:--home' { return 'FOLDER' }
            'workspaces ls:--data-dir' { return 'FOLDER' }
            'workspaces ls:--project' { return 'FOLDER' }
            'workspaces ls:--app' { return 'WORDS', $APPS }
            'workspaces ls:--format' { return 'WORDS', @('table', 'json', 'csv', 'markdown') }
            'workspaces relink:-' { return 'WORDS', @('-n', '--dry-run', '--force', '--home', '--data-dir', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'workspaces relink:--home' { return 'FOLDER' }
            'workspaces relink:--data-dir' { return 'FOLDER' }
            'workspaces relink:--app' { return 'WORDS', $APPS }
            'workspaces relink:0' { return 'TEXT' }
            'workspaces relink:1' { return 'TEXT' }
            'providers:-' { return 'WORDS', @('-h', '--help') }
            'providers:0' { return 'WORDS', @('ls', 'set', 'rm') }
            'providers ls:-' { return 'WORDS', @('--home', '--data-dir', '--app', '--format', '--json', '-q', '--quiet', '-h', '--help') }
            'providers ls:--home' { return 'FOLDER' }
            'providers ls:--data-dir' { return 'FOLDER' }
            'providers ls:--app' { return 'WORDS', $APPS }
            'providers ls:--format' { return 'WORDS', @('table', 'json', 'csv', 'markdown') }
            'providers set:-' { return 'WORDS', @('--name', '--note', '--base-url', '--request-format', '--add-model', '--remove-model', '--default-model', '--key-stdin', '-n', '--dry-run', '--force', '--home', '--data-dir', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'providers set:--name' { return 'TEXT' }
            'providers set:--note' { return 'TEXT' }
            'providers set:--base-url' { return 'TEXT' }
            'providers set:--request-format' { return 'WORDS', @('chat_completions', 'responses', 'anthropic_messages') }
            'providers set:--add-model' { return 'TEXT' }
            'providers set:--remove-model' { return 'TEXT' }
            'providers set:--default-model' { return 'TEXT' }
            'providers set:--home' { return 'FOLDER' }
            'providers set:--data-dir' { return 'FOLDER' }
            'providers set:--app' { return 'WORDS', $APPS }
            'providers set:0' { return 'TEXT' }
            'providers rm:-' { return 'WORDS', @('-n', '--dry-run', '--force', '--home', '--data-dir', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'providers rm:--home' { return 'FOLDER' }
            'providers rm:--data-dir' { return 'FOLDER' }
            'providers rm:--app' { return 'WORDS', $APPS }
            'providers rm:0' { return 'TEXT' }
            'prompts:-' { return 'WORDS', @('-h', '--help') }
            'prompts:0' { return 'WORDS', @('show') }
            'prompts show:-' { return 'WORDS', @('--workspace', '--session', '--home', '--data-dir', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'prompts show:--workspace' { return 'TEXT' }
            'prompts show:--session' { return 'SESSION' }
            'prompts show:--home' { return 'FOLDER' }
            'prompts show:--data-dir' { return 'FOLDER' }
            'prompts show:--app' { return 'WORDS', $APPS }
            'secrets:-' { return 'WORDS', @('-h', '--help') }
            'secrets:0' { return 'WORDS', @('scrub') }
            'secrets scrub:-' { return 'WORDS', @('--stdin', '-n', '--dry-run', '--force', '--home', '--data-dir', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'secrets scrub:--home' { return 'FOLDER' }
            'secrets scrub:--data-dir' { return 'FOLDER' }
            'secrets scrub:--app' { return 'WORDS', $APPS }
            'edit:-' { return 'WORDS', @('-n', '--dry-run', '--force', '--manifest', '--home', '--data-dir', '--app', '--json', '-q', '--quiet', '-h', '--help') }
            'edit:--manifest' { return 'PATH' }
            'edit:--home' { return 'FOLDER' }
            'edit:--data-dir' { return 'FOLDER' }
            'edit:--app' { return 'WORDS', $APPS }
            'edit:0' { return 'TEXT' }
            'edit:[0-9]*' { return 'TEXT' }
        }
    }

    function Get-Text($element) {
        if ($element.GetType().Name -like '*String*ExpressionAst') { $element.Value } else { $element.Extent.Text }
    }

    function Get-SessionIds($program, $folder) {
        $arguments = @('--complete-sessions')
        if ($folder) { $arguments += '--home', $folder }
        # The ids are UTF-8, whatever the console's code page is.
        $encoding = [Console]::OutputEncoding
        try {
            [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)
            & $program $arguments 2>$null
        } finally {
            [Console]::OutputEncoding = $encoding
        }
    }

    # A word may come from a file, so all but the plainest are quoted.
    function New-Offer($word, $label) {
        if ($word -notmatch '^[\w/.-][\w@#/\\.=:-]*$') {
            $word = "'" + [Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($word) + "'"
        }
        [Management.Automation.CompletionResult]::new($word, $label, 'ParameterValue', $label)
    }

    $command = $option = $folder = $lead = $current = ''
    $ended = $false
    $position = 0
    foreach ($element in $line.CommandElements | Select-Object -Skip 1) {
        $word = Get-Text $element
        if ($element.Extent.EndOffset -ge $cursor) {
            if ($element.Extent.StartOffset -lt $cursor) { $current = $word }
            break
        } elseif ($option) {
            if ($option -ceq '--home') { $folder = $word }
            $option = ''
        } elseif (-not $ended -and $word -like '-?*') {
            $ended = $word -eq '--'
            if ($word -clike '--home=*') { $folder = $word.Substring('--home='.Length) }
            if (Get-Kind "${command}:$word") { $option = $word }
        } elseif (Get-Kind "$command ${word}:-".Trim()) {
            $command = "$command $word".Trim()
        } else {
            $position++
        }
    }

    if (-not $option -and -not $ended -and $current -like '--*=*') {
        $option, $current = $current -split '=', 2
        $lead = "$option="
    } elseif (-not $option -and -not $ended -and $current -like '-*') {
        $option = '-'
    }
    $place = if ($option) { $option } else { $position }
    $kind, $words = Get-Kind "${command}:$place"

    # Given nothing, PowerShell offers files. Offering the word as it stands keeps it from that.
    if ($kind -eq 'PATH') { return }
    if ($kind -eq 'SESSION') { $words = Get-SessionIds (Get-Text $line.CommandElements[0]) $folder }
    $offers = if ($kind -eq 'FOLDER') {
        foreach ($found in [Management.Automation.CompletionCompleters]::CompleteFilename($current)) {
            if ($found.ResultType -ne 'ProviderContainer') { continue }
            $text, $name = ($lead + $found.CompletionText), $found.ListItemText
            [Management.Automation.CompletionResult]::new($text, $name, 'ProviderContainer', $name)
        }
    } else {
        foreach ($word in $words) {
            if ($word -and $word.StartsWith($current, [StringComparison]::Ordinal)) { New-Offer "$lead$word" $word }
        }
    }
    if ($offers) { $offers } elseif ($typed) { $typed } else { ' ' }
}
