import { ActionIcon, FileButton, Group, Paper, Pill, Textarea } from "@mantine/core";
import { IconArrowUp, IconPaperclip } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { type FormEvent, type ReactNode, useRef } from "react";
import { useNavigate } from "react-router";
import type { StoredFile } from "../../../domain/contracts/files";
import { Verbatim } from "../../components/text";
import { client, queries } from "../../lib/api";
import { submitOnEnter } from "../../lib/keys";
import { useDraft } from "../../lib/use-draft";

interface Draft {
  input: string;
  files: Pick<StoredFile, "id" | "name">[];
  /** New with each edit. Sending again after an answer was lost then starts no second task. */
  idempotencyKey?: string;
}

const EMPTY: Draft = { input: "", files: [] };

async function store(file: File): Promise<StoredFile> {
  const body = new FormData();
  body.set("file", file);
  return (await (await client.fetch("/files", { method: "POST", body })).json()) as StoredFile;
}

export function Composer({ sessionId }: { sessionId?: string }): ReactNode {
  const navigate = useNavigate();
  const [draft, setDraft] = useDraft(sessionId ?? "new", EMPTY);
  const resetPicker = useRef<() => void>(null);
  // randomUUID is missing from a page that is served over plain HTTP.
  const edit = (change: (old: Draft) => Partial<Draft>): void =>
    setDraft((old) => ({
      ...old,
      ...change(old),
      idempotencyKey: crypto.getRandomValues(new Uint32Array(4)).join("-"),
    }));

  const upload = useMutation({
    async mutationFn(chosen: File[]) {
      const refusals: string[] = [];
      for (const file of chosen) {
        await store(file).then(
          ({ id, name }) => edit(({ files }) => ({ files: [...files, { id, name }] })),
          ({ message }: Error) => refusals.push(`${file.name}: ${message}`),
        );
      }
      if (refusals.length > 0) throw new Error(refusals.join("\n"));
    },
    onMutate: (): void => send.reset(),
    onSettled: () => resetPicker.current?.(),
  });
  const send = useMutation({
    mutationFn: ({ input, files, idempotencyKey }: Draft) =>
      client.startTask(
        { input, sessionId, files: files.length > 0 ? files.map(({ id }) => id) : undefined },
        { idempotencyKey },
      ),
    onMutate: (): void => upload.reset(),
    onSuccess() {
      setDraft(EMPTY);
      void queries.invalidateQueries();
    },
  });
  const canSend = draft.input.trim() !== "" && !upload.isPending && !send.isPending;
  const error = send.error ?? upload.error;

  function submit(event: FormEvent): void {
    event.preventDefault();
    if (!canSend) return;
    send.mutate(draft, {
      onSuccess(task) {
        if (sessionId) scrollTo(0, document.body.scrollHeight);
        else void navigate(`/sessions/${task.sessionId}`);
      },
    });
  }

  return (
    <form onSubmit={submit}>
      <Paper withBorder radius="lg" shadow="xs" p="xs" className="composer">
        {draft.files.length > 0 && (
          <Pill.Group mb="xs">
            {draft.files.map(({ id, name }) => (
              <Pill
                key={id}
                bg="var(--mantine-color-indigo-light)"
                withRemoveButton
                removeButtonProps={{ "aria-label": `Remove ${name}`, "aria-hidden": false, tabIndex: 0 }}
                onRemove={() => edit(({ files }) => ({ files: files.filter((file) => file.id !== id) }))}
              >
                {name}
              </Pill>
            ))}
          </Pill.Group>
        )}
        <Group gap="xs" align="flex-end" wrap="nowrap">
          <FileButton multiple resetRef={resetPicker} onChange={(chosen) => upload.mutate(chosen)}>
            {(props) => (
              <ActionIcon {...props} size={36} aria-label="Attach files" loading={upload.isPending}>
                <IconPaperclip size={20} />
              </ActionIcon>
            )}
          </FileButton>
          <Textarea
            flex={1}
            variant="unstyled"
            aria-label="Message"
            placeholder="Message the Butler"
            styles={{ input: { fontSize: 16 } }}
            autoFocus
            autosize
            maxRows={10}
            readOnly={send.isPending}
            value={draft.input}
            onChange={({ currentTarget: { value } }) => edit(() => ({ input: value }))}
            onKeyDown={submitOnEnter}
          />
          <ActionIcon
            type="submit"
            variant="filled"
            color="indigo"
            size={36}
            radius="xl"
            aria-label="Send"
            disabled={!canSend}
          >
            <IconArrowUp size={20} />
          </ActionIcon>
        </Group>
      </Paper>
      {error && (
        <Verbatim role="alert" c="var(--mantine-color-error)" mt={6} px="xs">
          {error.message}
        </Verbatim>
      )}
    </form>
  );
}
