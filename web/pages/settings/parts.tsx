/** What the settings have in common: a list of rows, and a question before deleting. */
import { ActionIcon, Box, Button, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { IconPencil, IconPlus, IconTrash } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import type { Tier } from "../../../domain/agent/assistants";
import type { StoredRoute } from "../../../domain/models/routing";
import { FormDialog } from "../../components/form";
import { useMe, useSend } from "../../lib/api";

export function useIsAdmin(): boolean {
  return useMe().data?.role === "admin";
}

export const linesOf = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);

export const TIERS: Record<Tier, string> = { strong: "Strong tier", cheap: "Cheap tier" };
export const SCOPES: Record<StoredRoute["scope"], string> = { user: "Only me", system: "Everyone" };

interface SectionProps {
  title: string;
  about: string;
  add?: false | { label: string; onClick: () => void };
  children: ReactNode;
}

export function Section({ title, about, add, children }: SectionProps): ReactNode {
  return (
    <Stack component="section" gap="sm">
      <Group justify="space-between" align="flex-start">
        <Box flex="1 1 18rem">
          <Title order={2} size="h4">
            {title}
          </Title>
          <Text size="sm" c="dimmed">
            {about}
          </Text>
        </Box>
        {add && (
          <Button leftSection={<IconPlus size={16} />} onClick={add.onClick}>
            {add.label}
          </Button>
        )}
      </Group>
      {children}
    </Stack>
  );
}

interface RowProps {
  name: string;
  badges?: ReactNode;
  detail?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Row({ name, badges, detail, actions, children }: RowProps): ReactNode {
  return (
    <Paper withBorder p="sm" role="group" aria-label={name}>
      <Group justify="space-between" gap="xs">
        <Box flex="1 1 12rem" miw={0} style={{ overflowWrap: "anywhere" }}>
          <Group gap="xs">
            <Text fw={600}>{name}</Text>
            {badges}
          </Group>
          <Text component="div" size="sm" c="dimmed">
            {detail}
          </Text>
        </Box>
        <Group gap={4}>{actions}</Group>
      </Group>
      {children}
    </Paper>
  );
}

export function EditButton({ what, onClick }: { what: string; onClick: () => void }): ReactNode {
  return (
    <ActionIcon
      variant="subtle"
      color="gray"
      size="lg"
      aria-label={`Edit ${what}`}
      title="Edit"
      onClick={onClick}
    >
      <IconPencil size={18} />
    </ActionIcon>
  );
}

interface DeleteProps {
  what: string;
  path: string;
  consequence: string;
  verb?: string;
}

export function DeleteButton({ what, path, consequence, verb = "Delete" }: DeleteProps): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const send = useSend<undefined, unknown>("DELETE", path);
  const close = (): void => {
    setAsking(false);
    send.reset();
  };
  return (
    <>
      <ActionIcon
        variant="subtle"
        color="gray"
        size="lg"
        aria-label={`${verb} ${what}`}
        title={verb}
        onClick={() => setAsking(true)}
      >
        <IconTrash size={18} />
      </ActionIcon>
      {isAsking && (
        <FormDialog
          title={`${verb} ${what}?`}
          submit={verb}
          color="red"
          send={send}
          onSubmit={() => send.mutate(undefined, { onSuccess: close })}
          onClose={close}
        >
          <Text size="sm">{consequence}</Text>
        </FormDialog>
      )}
    </>
  );
}
