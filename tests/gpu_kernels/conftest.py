from tests.cuda_fixtures import cudnn, profile

__all__ = ["cudnn", "profile"]
