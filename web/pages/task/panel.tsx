import { Group, Paper } from "@mantine/core";
import type { PropsWithChildren, ReactNode } from "react";
import { Heading } from "../../components/text";

type Props = PropsWithChildren<{ title: string; aside?: ReactNode }>;

export function Panel({ title, aside, children }: Props): ReactNode {
  return (
    <Paper component="section" aria-label={title} withBorder p="md" miw={0}>
      <Group justify="space-between" mb="sm" gap="xs">
        <Heading>{title}</Heading>
        {aside}
      </Group>
      {children}
    </Paper>
  );
}
