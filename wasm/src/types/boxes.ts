export interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
  score: number;
  classIndex: number;
  /** The other model has a box of this class in this place. Otherwise it is lost or added. */
  matched: boolean;
}

/** The boxes that the verdict counts in one output, best first. */
export interface BoxComparison {
  /** Its position among the outputs. */
  output: number;
  /** The edges are in pixels of the input. Otherwise they are shares of its width and height. */
  inPixels: boolean;
  reference: Box[];
  quantized: Box[];
}
