import { addDataFiles, dataSource, randomData } from '../../state/data';
import { Button, type ButtonProps } from '../../ui/button';
import { FileButton } from '../../ui/file-button';

export function AddDataButtons({ size }: Pick<ButtonProps, 'size'>) {
  return (
    <div class="row">
      <FileButton size={size} onFiles={addDataFiles}>
        Add files
      </FileButton>
      <FileButton size={size} folder onFiles={addDataFiles}>
        Add a folder
      </FileButton>
      {!dataSource.value && (
        <Button size={size} kind="quiet" onClick={() => (dataSource.value = randomData())}>
          Use random
        </Button>
      )}
    </div>
  );
}
