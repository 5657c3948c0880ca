"""Expression trees and tuned kernels, turned into machine code."""
