import { useRef } from 'preact/hooks';
import { pickedFiles } from '../lib/dropped-files';
import { Button, type ButtonProps } from './button';

interface Props extends Omit<ButtonProps, 'onClick'> {
  onFiles: (files: File[]) => void;
  accept?: string;
  folder?: boolean;
}

export function FileButton({ onFiles, accept, folder, ...button }: Props) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button {...button} onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        hidden
        multiple
        accept={accept}
        {...(folder && { webkitdirectory: true })}
        onChange={({ currentTarget }) => {
          if (currentTarget.files?.length) onFiles(pickedFiles(currentTarget.files));
          // Picking the same file again must count as a change.
          currentTarget.value = '';
        }}
      />
    </>
  );
}
