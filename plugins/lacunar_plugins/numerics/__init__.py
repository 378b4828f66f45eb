"""What several built-ins share: scaling, terms, binned trees and the joint normal."""
