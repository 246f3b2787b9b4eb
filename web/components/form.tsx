import { Button, Group, Modal, Stack } from "@mantine/core";
import { type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react";
import { Problem } from "./page";

interface FormProps {
  send: { isPending: boolean; error: Error | null };
  onSubmit: () => void;
  buttons: ReactNode;
  children: ReactNode;
}

/** A refusal moves the focus to the field that shows its message. If no field does, it stands above the buttons. */
export function Form({ send: { isPending, error }, onSubmit, buttons, children }: FormProps): ReactNode {
  const form = useRef<HTMLFormElement>(null);
  const [isBesideField, setBesideField] = useState(false);
  useLayoutEffect(() => {
    const field = form.current?.querySelector<HTMLElement>(
      ".mantine-Input-wrapper[data-error] :is(input, select, textarea)",
    );
    field?.focus();
    setBesideField(Boolean(field));
  }, [error]);
  return (
    <form
      ref={form}
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        if (!isPending) onSubmit();
      }}
    >
      <Stack gap="sm">
        {children}
        <Problem>{!isBesideField && error?.message}</Problem>
        <Group justify="flex-end" gap="xs" mt={4}>
          {buttons}
        </Group>
      </Stack>
    </form>
  );
}

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ReactNode;
}

export function Dialog({ title, onClose, children }: DialogProps): ReactNode {
  // Mantine gives the focus back only when `opened` turns false, and this dialog is unmounted instead.
  const [opener] = useState(document.activeElement);
  useEffect(() => () => (opener instanceof HTMLElement ? opener.focus() : undefined), [opener]);
  return (
    <Modal
      opened
      title={title}
      onClose={onClose}
      closeOnClickOutside={false}
      // Only for the dialog that has the focus, so that one on top of another closes alone.
      closeOnEscape={false}
      onKeyDown={(event) => {
        if (event.key !== "Escape" || event.nativeEvent.isComposing) return;
        event.stopPropagation();
        onClose();
      }}
      size="32rem"
      styles={{ title: { fontWeight: 600, overflowWrap: "anywhere" } }}
    >
      {children}
    </Modal>
  );
}

type FormDialogProps = DialogProps & Omit<FormProps, "buttons"> & { submit: string; color?: string };

export function FormDialog({ title, submit, color, onClose, ...form }: FormDialogProps): ReactNode {
  return (
    <Dialog title={title} onClose={onClose}>
      <Form
        {...form}
        buttons={
          <>
            <Button variant="default" onClick={onClose}>
              Cancel
            </Button>
            <Button type="submit" color={color} aria-busy={form.send.isPending}>
              {submit}
            </Button>
          </>
        }
      />
    </Dialog>
  );
}
