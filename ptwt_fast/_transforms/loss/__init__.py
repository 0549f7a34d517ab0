"""The job behind ``nn.WaveletLoss``: a weighted sum of the mean penalties of bands."""
