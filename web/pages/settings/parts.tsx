/** What the settings have in common: a list of rows, and a question before deleting. */
import { ActionIcon, Box, Button, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { IconPencil, IconPlus, IconTrash } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import type { Tier } from "../../../domain/agent/assistants";
import type { StoredRoute } from "../../../domain/models/routing";
import { FormDialog } from "../../components/form";
import { Muted } from "../../components/text";
import { useSend } from "../../lib/api";

export const linesOf = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);

export const TIERS: Record<Tier, string> = { strong: "Strong tier", cheap: "Cheap tier" };
export const TIME_ZONES = Intl.supportedValuesOf("timeZone");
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
          <Muted>{about}</Muted>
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
  /** Buttons before Edit and Delete. */
  actions?: ReactNode;
  /** What Edit and Delete call the row, if not by its name. */
  what?: string;
  onEdit?: false | (() => void);
  deletion?: false | Deletion;
  children?: ReactNode;
}

export function Row(props: RowProps): ReactNode {
  const { name, badges, detail, actions, what = name, onEdit, deletion, children } = props;
  return (
    <Paper withBorder p="sm" role="group" aria-label={name}>
      <Group justify="space-between" gap="xs">
        <Box flex="1 1 12rem" miw={0} style={{ overflowWrap: "anywhere" }}>
          <Group gap="xs">
            <Text fw={600}>{name}</Text>
            {badges}
          </Group>
          <Muted component="div">{detail}</Muted>
        </Box>
        <Group gap={4}>
          {actions}
          {onEdit && <RowButton verb="Edit" what={what} Icon={IconPencil} onClick={onEdit} />}
          {deletion && <DeleteButton what={what} {...deletion} />}
        </Group>
      </Group>
      {children}
    </Paper>
  );
}

interface RowButtonProps {
  verb: string;
  what: string;
  Icon: typeof IconPencil;
  onClick: () => void;
}

export function RowButton({ verb, what, Icon, onClick }: RowButtonProps): ReactNode {
  return (
    <ActionIcon size="lg" aria-label={`${verb} ${what}`} title={verb} onClick={onClick}>
      <Icon size={18} />
    </ActionIcon>
  );
}

interface Deletion {
  path: string;
  consequence: string;
  verb?: string;
}

function DeleteButton({ what, path, consequence, verb = "Delete" }: Deletion & { what: string }): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const send = useSend<undefined, unknown>("DELETE", path);
  const close = (): void => {
    setAsking(false);
    send.reset();
  };
  return (
    <>
      <RowButton verb={verb} what={what} Icon={IconTrash} onClick={() => setAsking(true)} />
      {isAsking && (
        <FormDialog
          title={`${verb} ${what}?`}
          submit={verb}
          color="red"
          send={send}
          body={undefined}
          onClose={close}
        >
          <Text size="sm">{consequence}</Text>
        </FormDialog>
      )}
    </>
  );
}
